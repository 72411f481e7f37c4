package native

import "runtime"

// Libraries are the files of one installation, as absolute paths.
type Libraries struct {
	Runtime string
	Plugins []string
}

// InstallCommand returns the command that installs a provider, in the version
// that this project is tested with where it is tested at all, or "" if the
// provider has no Python package.
func InstallCommand(provider string) string {
	var packages string
	switch ShortName(provider) {
	case "cpu":
		packages = "onnxruntime==1.29.0"
	case "qnn":
		packages = "onnxruntime==1.29.0 onnxruntime-qnn==2.7.0"
	case "webgpu":
		packages = "onnxruntime==1.31.1 onnxruntime-ep-webgpu==0.4.0"
	case "openvino":
		packages = "onnxruntime-openvino==1.24.1"
	case "cuda", "tensorrt":
		packages = "onnxruntime-gpu"
	case "dml":
		packages = "onnxruntime-directml"
	default:
		return ""
	}
	return "pip install " + packages
}

// LibraryFile gives the file name of a shared library on this system.
func LibraryFile(stem string) string {
	switch runtime.GOOS {
	case "windows":
		return stem + ".dll"
	case "darwin":
		return "lib" + stem + ".dylib"
	}
	return "lib" + stem + ".so"
}
