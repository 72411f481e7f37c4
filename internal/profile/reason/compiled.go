package reason

// CompiledFor is the code for a compiled model that was made for another generation of chips.
const CompiledFor = "compiled-for"
