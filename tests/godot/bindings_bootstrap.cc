// Stands in for the engine's generated C# bindings in its first link, and writes the real ones.
//
// Godot links its generator only into the editor, which would take a second, larger build. This
// file gives the generator the little that it wants from the editor, starting with an empty manual.

#include <unistd.h>

#include <initializer_list>

#include "core/engine.h"
#include "core/os/dir_access.h"
#include "core/os/file_access.h"
#include "core/os/os.h"
#include "editor/doc/doc_data.h"
#include "modules/mono/mono_gd/gd_mono_marshal.h"

#define EDITOR_HELP_H
struct EditorHelp {
  static DocData* get_doc_data() {
    static auto* const manual = new DocData;
    return manual;
  }
  static void generate_doc() { get_doc_data()->class_list["@GlobalScope"]; }
};

// This macro changes the layout of the engine's classes, so their headers come before it.
#define TOOLS_ENABLED
#define exit _exit  // the engine is only half started
#define get_api_editor_hash get_api_core_hash
#include "modules/mono/editor/bindings_generator.cpp"

// Only the editor has the list of keywords. All are in lower case, and C# allows "@" before any name.
String escape_csharp_keyword(const String& name) {
  return name[0] >= 'a' && name[0] <= 'z' ? "@" + name : name;
}

// A class that this build leaves out, and that its methods still name.
static void expose_empty_class(const char* name, const char* parent) {
  if (!ClassDB::class_exists(name)) ClassDB::_add_class2(name, parent);
  ClassDB::classes[name].exposed = true;
}

namespace GodotSharpBindings {

// The engine calls this first, when all its classes are registered.
uint64_t get_core_api_hash() {
  GDMono::get_singleton()->get_api_core_hash();  // which remembers its first result
  expose_empty_class("Camera", "Spatial");
  expose_empty_class("Material", "Resource");
  expose_empty_class("PopupMenu", "Control");
  expose_empty_class("Shape", "Resource");
  // Only the editor lists the methods that a script can override.
  for (const char* name : {"_enter_tree", "_ready", "_exit_tree"}) {
    ClassDB::add_virtual_method("Node", MethodInfo(name));
  }
  ClassDB::add_virtual_method("Node", MethodInfo("_process", PropertyInfo(Variant::REAL, "delta")));
  BindingsGenerator::handle_cmdline_args(OS::get_singleton()->get_cmdline_args());
  return 0;
}
uint32_t get_bindings_version() { return 0; }
uint32_t get_cs_glue_version() { return 0; }
void register_generated_icalls() {}

}  // namespace GodotSharpBindings
