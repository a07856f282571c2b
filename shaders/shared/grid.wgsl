// Workgroups are numbered along x and y, because one axis holds too few. The z axis counts layers.
// Rows have a fixed length: naga's HLSL output gives the built-in count of workgroups a wrong value outside `main`.

const LANES = {{ lanes }}u;

struct Thread {
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
}

fn group_index(thread: Thread) -> u32 {
    return thread.group.x + thread.group.y * {{ grid_width }}u;
}

fn thread_index(thread: Thread) -> u32 {
    return group_index(thread) * LANES + thread.lane;
}
