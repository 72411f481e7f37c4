package graph

// Field numbers of ONNX's messages, each named message then field.
const (
	modelIRVersion       = 1
	modelProducerName    = 2
	modelProducerVersion = 3
	modelDomain          = 4
	modelVersion         = 5
	modelDoc             = 6
	modelGraph           = 7
	modelOpset           = 8
	modelMetadata        = 14
	modelTraining        = 20
	modelFunction        = 25

	opsetDomain  = 1
	opsetVersion = 2

	entryKey   = 1
	entryValue = 2

	trainingInitialization        = 1
	trainingAlgorithm             = 2
	trainingInitializationBinding = 3
	trainingUpdateBinding         = 4

	graphNode        = 1
	graphName        = 2
	graphInitializer = 5
	graphDoc         = 10
	graphInput       = 11
	graphOutput      = 12
	graphValueInfo   = 13
	graphAnnotation  = 14
	graphSparse      = 15
	graphMetadata    = 16

	annotationTensor    = 1
	annotationParameter = 2

	functionName      = 1
	functionInput     = 4
	functionOutput    = 5
	functionAttribute = 6
	functionNode      = 7
	functionDoc       = 8
	functionOpset     = 9
	functionDomain    = 10
	functionDefault   = 11
	functionValueInfo = 12
	functionOverload  = 13
	functionMetadata  = 14

	nodeInput     = 1
	nodeOutput    = 2
	nodeName      = 3
	nodeOp        = 4
	nodeAttribute = 5
	nodeDoc       = 6
	nodeDomain    = 7
	nodeOverload  = 8
	nodeMetadata  = 9
	nodeDevice    = 10

	deviceSharding = 2
	shardingTensor = 1

	attrName    = 1
	attrFloat   = 2
	attrInt     = 3
	attrString  = 4
	attrTensor  = 5
	attrGraph   = 6
	attrFloats  = 7
	attrInts    = 8
	attrStrings = 9
	attrTensors = 10
	attrGraphs  = 11
	attrType    = 14
	attrTypes   = 15
	attrKind    = 20
	attrRef     = 21
	attrSparse  = 22
	attrSparses = 23

	infoName     = 1
	infoType     = 2
	infoDoc      = 3
	infoMetadata = 4

	tensorDims     = 1
	tensorType     = 2
	tensorFloats   = 4
	tensorInt32s   = 5
	tensorStrings  = 6
	tensorInt64s   = 7
	tensorName     = 8
	tensorRaw      = 9
	tensorDoubles  = 10
	tensorUint64s  = 11
	tensorExternal = 13
	tensorLocation = 14

	locationExternal = 1 // a value of tensorLocation

	sparseValues  = 1
	sparseIndices = 2
	sparseDims    = 3

	typeTensor   = 1
	typeSequence = 4
	typeMap      = 5
	typeOpaque   = 7
	typeSparse   = 8
	typeOptional = 9

	tensorTypeElem  = 1
	tensorTypeShape = 2
	containerItem   = 1
	mapKey          = 1
	mapItem         = 2
	opaqueDomain    = 1
	opaqueName      = 2
	shapeDim        = 1
	dimSize         = 1
	dimName         = 2
)

// A fieldSet records which singular fields a message had, since proto2 tells
// an absent field from a zero one.
type fieldSet uint32

func (s fieldSet) has(number int) bool { return s&(1<<number) != 0 }
func (s *fieldSet) add(number int)     { *s |= 1 << number }
