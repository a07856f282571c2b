// Lets a part's vote count at the neighbouring cells too, for a little less. A layer is one part.

#include "cells"

@group(0) @binding(2) var<storage> maps: array<f32>;
@group(0) @binding(3) var<storage, read_write> spread: array<f32>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let at = block_corner(job.thread, task.size.x, vec2i(1));
    if at.y >= task.size.y {
        return;
    }
    let map = i32(thread.group.z) * task.atlas_cells;
    var best = 0.0;
#for y in [-1, 0, 1]
#for x in [-1, 0, 1]
    best = max(best, {{ 1.0 - 0.15 * (x * x + y * y) }} * maps[map + cell_index(task, at + vec2i({{ x }}, {{ y }}))]);
#endfor
#endfor
    spread[map + task.first_cell + job.thread] = best;
}
