// For passes in which a thread does one cell of a region.

alias Task = CellTask;
#include "tasks"

// The cell's index in the atlas. The region's edge repeats past it.
fn cell_index(task: Task, at: vec2i) -> i32 {
    let inside = clamp(at, vec2i(0), task.size - 1);
    return task.first_cell + inside.y * task.size.x + inside.x;
}
