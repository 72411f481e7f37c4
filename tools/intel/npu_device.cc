// Makes ONNX Runtime's OpenVINO provider see an NPU. Each partition that it compiles for that device is saved and
// put to npu_verdict. One that passes is then compiled for the CPU, so that the session can run.
// OpenVINO's headers are not in the provider's wheel, so the little that is needed of them is declared here.

#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

extern "C" {
// Set by npu_judge.py: the file for a partition, and what says whether the NPU's compiler takes it.
const char* npu_partition_path;
bool (*npu_verdict)();
}

namespace ov {

// These are only passed on, so it is enough that they have room.
struct Any {
  Any(const char*);
  Any(const Any&);
  ~Any();
  void* room[16];
};
struct CompiledModel {
  ~CompiledModel();
  void* room[16];
};
// The provider makes an allocator of one, which no session uses unless it is told to.
struct RemoteContext {
  static void type_check(const RemoteContext&, const std::map<std::string, std::vector<std::string>>&);
  std::shared_ptr<void> implementation, library;
};
struct Exception {
  [[noreturn]] static void create(const char* file, int line, const std::string& message);
};
class Model;
class Tensor;
using AnyMap = std::map<std::string, Any>;

void save_model(const std::shared_ptr<const Model>&, const std::filesystem::path&, bool float16);

struct Core {
  std::vector<std::string> get_available_devices() const;
  Any get_property(const std::string& device, const std::string& name, const AnyMap&) const;
  RemoteContext get_default_context(const std::string& device);
  void set_property(const std::string& device, const AnyMap&);
  std::shared_ptr<Model> read_model(const std::string& onnx, const Tensor& weights) const;
  CompiledModel compile_model(const std::string& onnx, const Tensor& weights, const std::string& device, const AnyMap&);
  CompiledModel compile_model(const std::shared_ptr<const Model>&, const std::string& device, const AnyMap&);
};

// Returns OpenVINO's own version of a method that is defined below.
template <class Method>
static Method original(Method method) {
  void* address;
  std::memcpy(&address, &method, sizeof address);
  Dl_info symbol;
  dladdr(address, &symbol);
  address = dlsym(RTLD_NEXT, symbol.dli_sname);
  std::memcpy(&method, &address, sizeof address);
  return method;
}

std::vector<std::string> Core::get_available_devices() const { return {"CPU", "NPU"}; }

Any Core::get_property(const std::string&, const std::string& name, const AnyMap& arguments) const {
  return (this->*original(&Core::get_property))("CPU", name, arguments);
}

RemoteContext Core::get_default_context(const std::string&) { return {}; }

void RemoteContext::type_check(const RemoteContext&, const std::map<std::string, std::vector<std::string>>&) {}

void Core::set_property(const std::string&, const AnyMap&) {}

CompiledModel Core::compile_model(const std::string& onnx, const Tensor& weights, const std::string& device, const AnyMap& config) {
  return compile_model(read_model(onnx, weights), device, config);
}

CompiledModel Core::compile_model(const std::shared_ptr<const Model>& model, const std::string& device, const AnyMap&) {
  // What the provider passes on when it falls back to the CPU from a partition that OpenVINO cannot read.
  if (!model) Exception::create(__FILE__, __LINE__, "OpenVINO cannot read a partition, and the provider crashes");
  if (device == "NPU") {
    save_model(model, npu_partition_path, false);
    if (!npu_verdict()) Exception::create(__FILE__, __LINE__, "the NPU's compiler fails");
  }
  using Method = CompiledModel (Core::*)(const std::shared_ptr<const Model>&, const std::string&, const AnyMap&);
  // The CPU's passes for quantized models crash on some that the NPU takes.
  return (this->*original<Method>(&Core::compile_model))(model, "CPU", {{"LP_TRANSFORMS_MODE", "NO"}});
}

}  // namespace ov
