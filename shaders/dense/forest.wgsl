// Each part's probability at each cell, as the mean over its forest's leaves. A layer is one part.

#include "cells"
#include "pair"

@group(0) @binding(2) var<storage> cells: array<u32>;
// Each tree has its nodes from 1, where node n has the children 2n and 2n + 1, and then its leaves.
// A node has two features of 16 bits, and a threshold; a leaf has its probability in place of the threshold.
@group(0) @binding(3) var<storage> nodes: array<Pair>;
@group(0) @binding(4) var<storage, read_write> maps: array<f32>;

// `code` has 5 bits each for the channel, and for x and y plus 16.
fn feature(task: Task, at: vec2i, code: u32) -> i32 {
    let cell = cell_index(task, at + vec2i(vec2u(code >> 5u, code >> 10u) & vec2u(31u)) - 16);
    return i32((cells[{{ CHANNELS // 2 }} * cell + i32((code & 31u) >> 1u)] >> ((code & 1u) * 16u)) & 0xffffu);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let at = block_corner(job.thread, task.size.x, vec2i(1));
    if at.y >= task.size.y {
        return;
    }
    var sum = 0.0;
    for (var tree = 0u; tree < {{ TREES }}u; tree++) {
        let first = (thread.group.z * {{ TREES }}u + tree) << {{ DEPTH + 1 }}u;
        var node = 1u;
#for depth in range(DEPTH)
        let split{{ depth }} = pair_words(nodes[first + node]);
        let difference{{ depth }} = feature(task, at, split{{ depth }}.x) - feature(task, at, split{{ depth }}.x >> 16u);
        node = 2u * node + u32(f32(difference{{ depth }}) > bitcast<f32>(split{{ depth }}.y));
#endfor
        sum += unpack_floats(nodes[first + node]).y;
    }
    maps[i32(thread.group.z) * task.atlas_cells + task.first_cell + job.thread] = sum / {{ TREES }}.0;
}
