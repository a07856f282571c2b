// Adds up each component's bias, root response and part scores. A thread does one root position.

alias Task = ScanTask;
#include "tasks"
#include "responses"

@group(0) @binding(2) var<uniform> chunk: ChunkParameters;
@group(0) @binding(3) var<uniform> parts: array<PartEntry, {{ CHUNK_PARTS }}>;
@group(0) @binding(4) var<storage> responses: array<f32>;
@group(0) @binding(5) var<uniform> components: array<ComponentEntry, {{ CHUNK_COMPONENTS }}>;
@group(0) @binding(6) var<storage> part_scores: array<f32>;
@group(0) @binding(7) var<storage, read_write> scores: array<f32>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let local = block_corner(job.thread, task.size.x, vec2i(1));
    if local.y >= task.size.y {
        return;
    }
    let at = task.origin + local;
    let position = task.first_position + job.thread;
    let last_anchor = last_position(task.parts, chunk.smallest_filter);
    for (var c = 0; c < chunk.components; c++) {
        let component = components[c];
        let bias = select(component.bias, component.finest_bias, task.in_finest_octave != 0u);
        var score = bias + response(task.roots, component.first_patch, component.size, at);
        var legal = within(at, -chunk.padding, last_position(task.roots, component.size));
        for (var p = component.first_part; p < component.end_part; p++) {
            score += part_scores[p * chunk.positions + position];
            legal &= within(2 * at + parts[p].anchor, -chunk.padding, last_anchor);
        }
        scores[c * chunk.positions + position] = select(IMPOSSIBLE, score, legal);
    }
}
