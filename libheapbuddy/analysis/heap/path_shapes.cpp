#include "libheapbuddy/analysis/heap/path_shapes.h"

#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {

ShapeId PathShapes::start(const Root& root) {
  const RootPlace& place = graph_.root_places[root.place];
  places_.try_emplace(place.text, &place);
  return table_.start(place.text,
                      place.static_index && graph_.class_of(root.object).kind == ClassKind::kArray);
}

ShapeId PathShapes::extend(ShapeId shape, ObjectId holder, const Edge& edge) {
  const ClassId holder_class = graph_.objects[holder].class_id;
  const ClassId target_class = graph_.objects[edge.target].class_id;
  const HeapClass& layout = graph_.classes[holder_class];
  const bool is_ephemeron = edge.quarter_offset == Edge::kEphemeron;
  Edge place = edge;
  if (layout.kind == ClassKind::kArray && !is_ephemeron) {
    place.quarter_offset = (edge.offset() - layout.fixed_bytes) % layout.element_bytes / 4;
  }
  const auto [entry, is_new] =
      extensions_.try_emplace({shape, holder_class, place.quarter_offset, target_class});
  if (is_new) {
    const std::string field = is_ephemeron ? std::string(kEphemeronField)
                                           : field_name(graph_, holder_class, place.offset());
    entry->second = table_.extend(shape, layout.name, field, graph_.classes[target_class].name);
  }
  return entry->second;
}

const RootPlace* PathShapes::root_of(ShapeId shape) const {
  return shape == kNoPath ? nullptr : places_.at(table_.root_of(shape));
}

}  // namespace heapbuddy
