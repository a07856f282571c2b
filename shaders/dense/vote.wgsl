// The Hough transform. Each cell collects, for each key view, the votes of the parts for an object centred there.
// It keeps the best view's sum as an f32, with that view in the lowest byte.

#include "cells"

@group(0) @binding(2) var<storage> maps: array<f32>;
@group(0) @binding(3) var<storage> voters: array<Voter>;
@group(0) @binding(4) var<storage, read_write> votes: array<u32>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let at = block_corner(job.thread, task.size.x, vec2i(1));
    if at.y >= task.size.y {
        return;
    }
    var best = 0u;
    var sum = 0.0;
    for (var index = 0u; index < arrayLength(&voters); index++) {
        let voter = voters[index];
        sum = sum * voter.carry + voter.weight * maps[voter.part * task.atlas_cells + cell_index(task, at + voter.offset)];
        // Votes are positive, so they are ordered as their bits are, and a view's last sum is its largest.
        best = max(best, (bitcast<u32>(sum) & ~255u) | voter.view);
    }
    votes[task.first_cell + job.thread] = best;
}
