// Copies windows of cells out of the pyramid, as feature vectors for training. A thread does one cell.
// Cells outside the region are padding: zero, but for the last channel.

alias Task = GatherTask;
#include "tasks"
#include "pair"

@group(0) @binding(2) var<storage> cells: array<Pair>;
@group(0) @binding(3) var<storage, read_write> gathered: array<Pair>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let local = block_corner(job.thread, task.size.x, vec2i(1));
    if local.y >= task.size.y {
        return;
    }
    let at = task.corner + local;
    let stored = all(vec2u(at) < vec2u(task.region_size));
    let source = {{ CHANNELS // 4 }} * (task.first_cell + select(0, at.y * task.region_size.x + at.x, stored));
    let destination = {{ CHANNELS // 4 }} * (task.first_output + job.thread);
#for i in range(CHANNELS // 4)
    gathered[destination + {{ i }}] = select(to_pair(vec2u(0u, {{ "0xffff0000u" if loop.last else "0u" }})), cells[source + {{ i }}], stored);
#endfor
}
