module github.com/onnxtool/onnxtool/ortgo

go 1.26.0

require github.com/onnxtool/onnxtool v0.0.0-20261230092535-1c959e97357b

require (
	github.com/tidwall/gjson v1.21.0 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.3.0 // indirect
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/yalue/onnxruntime_go v1.38.0
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/term v0.49.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/onnxtool/onnxtool => ../
