//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package native

// apiVersion is that of ONNX Runtime 1.24, the first with an assignment record.
const apiVersion = 24

// A function is a position in OrtApi, the table of onnxruntime_c_api.h. The
// table only ever grows at its end.
type function int

// The names are the header's, with SessionOptionsAppendExecutionProvider
// shortened to AppendProvider.
const (
	fnGetErrorMessage                  function = 2
	fnCreateEnv                        function = 3
	fnDisableTelemetryEvents           function = 6
	fnCreateSession                    function = 7
	fnCreateSessionFromArray           function = 8
	fnRun                              function = 9
	fnCreateSessionOptions             function = 10
	fnSetOptimizedModelFilePath        function = 11
	fnDisableCpuMemArena               function = 19
	fnSetSessionLogSeverityLevel       function = 22
	fnSetSessionGraphOptimizationLevel function = 23
	fnSetIntraOpNumThreads             function = 24
	fnSessionGetInputCount             function = 30
	fnSessionGetOutputCount            function = 31
	fnSessionGetInputName              function = 36
	fnSessionGetOutputName             function = 37
	fnCreateTensorAsOrtValue           function = 48
	fnGetTensorMutableData             function = 51
	fnFillStringTensor                 function = 52
	fnGetTensorElementType             function = 60
	fnGetDimensionsCount               function = 61
	fnGetDimensions                    function = 62
	fnGetTensorShapeElementCount       function = 64
	fnGetTensorTypeAndShape            function = 65
	fnGetValueType                     function = 67
	fnAllocatorFree                    function = 76
	fnGetAllocatorWithDefaultOptions   function = 78
	fnGetValue                         function = 80
	fnGetValueCount                    function = 81
	fnCreateValue                      function = 82
	fnReleaseStatus                    function = 93
	fnReleaseSession                   function = 95
	fnReleaseValue                     function = 96
	fnReleaseTensorTypeAndShapeInfo    function = 99
	fnReleaseSessionOptions            function = 100
	fnAddFreeDimensionOverrideByName   function = 124
	fnGetAvailableProviders            function = 125
	fnGetStringTensorElementLength     function = 127
	fnGetStringTensorElement           function = 128
	fnAddSessionConfigEntry            function = 130
	fnAppendProviderTensorRTV2         function = 170
	fnCreateTensorRTProviderOptions    function = 171
	fnUpdateTensorRTProviderOptions    function = 172
	fnReleaseTensorRTProviderOptions   function = 174
	fnHasValue                         function = 192
	fnAppendProviderCUDAV2             function = 204
	fnCreateCUDAProviderOptions        function = 205
	fnUpdateCUDAProviderOptions        function = 206
	fnReleaseCUDAProviderOptions       function = 208
	fnAppendProvider                   function = 216
	fnUpdateEnvWithCustomLogLevel      function = 226
	fnAppendProviderDnnl               function = 239
	fnCreateDnnlProviderOptions        function = 240
	fnUpdateDnnlProviderOptions        function = 241
	fnReleaseDnnlProviderOptions       function = 243
	fnGetKeyValuePairs                 function = 298
	fnRegisterExecutionProviderLibrary function = 301
	fnGetEpDevices                     function = 303
	fnAppendProviderV2                 function = 304
	fnHardwareDeviceType               function = 307
	fnHardwareDeviceVendorID           function = 308
	fnHardwareDeviceVendor             function = 309
	fnHardwareDeviceMetadata           function = 311
	fnEpDeviceEpName                   function = 312
	fnEpDeviceEpMetadata               function = 314
	fnEpDeviceDevice                   function = 316
	fnGetTensorSizeInBytes             function = 318
	fnSessionGetEpGraphAssignmentInfo  function = 407
	fnEpAssignedSubgraphGetEpName      function = 408
	fnEpAssignedSubgraphGetNodes       function = 409
	fnEpAssignedNodeGetName            function = 410
	fnEpAssignedNodeGetDomain          function = 411
	fnEpAssignedNodeGetOperatorType    function = 412
)
