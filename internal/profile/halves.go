package profile

// Float16 says that a target computes float32 in 16 bits, and so has their range.
type Float16 struct {
	// Wide lists the operators that are known to sum their squares in a wider type.
	Wide []string `json:"wide,omitempty"`
}
