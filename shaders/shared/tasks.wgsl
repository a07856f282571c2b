// One dispatch serves many tasks of different sizes. A workgroup belongs to one task.
// The importer declares the type `Task`.
#include "grid"

// In x, each task's first workgroup; all ones in unused entries.
@group(0) @binding(0) var<uniform> task_groups: array<vec4u, {{ max_tasks }}>;
@group(0) @binding(1) var<uniform> tasks: array<Task, {{ max_tasks }}>;

struct Job {
    task: u32,
    // The workgroup's and the thread's number within the task. They may be past its end.
    group: i32,
    thread: i32,
}

fn find_job(thread: Thread) -> Job {
    let group = group_index(thread);
    var task = 0u;
#for step in [128, 64, 32, 16, 8, 4, 2, 1] if step < max_tasks
    task += select(0u, {{ step }}u, task_groups[task + {{ step }}u].x <= group);
#endfor
    let own = group - task_groups[task].x;
    return Job(task, i32(own), i32(own * LANES + thread.lane));
}

// The corner of block number `index`, where blocks cover `width` columns row by row.
fn block_corner(index: i32, width: i32, block: vec2i) -> vec2i {
    let across = (width + block.x - 1) / block.x;
    let row = index / across;
    return vec2i(index - row * across, row) * block;
}
