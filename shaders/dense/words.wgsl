// Gives each cell the codeword that is nearest to the 18 orientations of the 2x2 cells that start there.

#include "cells"

@group(0) @binding(2) var<storage> cells: array<u32>;
// For each word: its 72 numbers, and then half its squared length.
@group(0) @binding(3) var<storage> codebook: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let at = block_corner(job.thread, task.size.x, vec2i(1));
    if at.y >= task.size.y {
        return;
    }
#for i in range(36)
    let stored{{ i }} = cells[{{ CHANNELS // 2 }} * cell_index(task, at + vec2i({{ i // 9 % 2 }}, {{ i // 18 }})) + {{ i % 9 }}];
    let pair{{ i }} = vec2f(vec2i(vec2u(stored{{ i }} & 0xffffu, stored{{ i }} >> 16u))) / 65535.0;
#endfor
    var best = -1e30;
    var best_word = 0u;
    for (var word = 0u; word < {{ WORDS }}u; word++) {
        var sums = vec4f(0.0);
#for i in range(18)
        sums = fma(vec4f(pair{{ 2 * i }}, pair{{ 2 * i + 1 }}), codebook[19u * word + {{ i }}u], sums);
#endfor
        let nearness = dot(sums, vec4f(1.0)) - codebook[19u * word + 18u].x;
        best_word = select(best_word, word, nearness > best);
        best = max(best, nearness);
    }
    words[task.first_cell + job.thread] = best_word;
}
