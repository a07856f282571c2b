// The bounded distance transform: a part's best response less its deformation cost, around its anchor.
// It is taken only at the positions that roots read, which are every second one.
// A thread walks down a block of root positions for one part, and keeps the five output rows that an input row can reach.

alias Task = ScanTask;
#include "tasks"
#include "pair"
#include "deformation"
#set columns = transform_columns
#set inputs = 2 * columns + 2 * REACH - 1

@group(0) @binding(2) var<uniform> chunk: ChunkParameters;
@group(0) @binding(3) var<uniform> parts: array<PartEntry, {{ CHUNK_PARTS }}>;
@group(0) @binding(4) var<storage> responses: array<Pair>;
@group(0) @binding(5) var<storage, read_write> part_scores: array<f32>;

const BLOCK = vec2i({{ columns }}, {{ transform_rows }});

alias Outputs = array<f32, {{ columns }}>;

// One row of responses, transformed along x.
fn transformed_row(plane: Plane, part: PartEntry, left: i32, y: i32) -> Outputs {
    let last_pair = arrayLength(&responses) - 1u;
    var row: array<f32, {{ inputs }}>;
    var start = plane.start + part.first_patch * plane.patch_stride;
    for (var patch_y = 0; patch_y < part.size.y; patch_y += PATCH) {
        for (var patch_x = 0; patch_x < part.size.x; patch_x += PATCH) {
            let local = vec2i(left + patch_x, y + patch_y) - plane.origin;
            let width = select(0u, u32(plane.size.x), u32(local.y) < u32(plane.size.y));
            let line = start + local.y * plane.size.x + local.x;
            // Whole pairs are loaded, from the one that holds the first response.
            let is_odd = (line & 1) == 1;
#for i in range(inputs // 2 + 1)
            let pair{{ i }} = unpack_floats(responses[min(u32((line >> 1u) + {{ i }}), last_pair)]);
#endfor
#for i in range(inputs)
            let loaded{{ i }} = select(pair{{ i // 2 }}[{{ i % 2 }}], pair{{ (i + 1) // 2 }}[{{ (i + 1) % 2 }}], is_odd);
            row[{{ i }}] += select(0.0, loaded{{ i }}, u32(local.x + {{ i }}) < width);
#endfor
            start += plane.patch_stride;
        }
    }
    let first = vec2i(left, y) + chunk.padding;
    let count = max(last_position(plane, part.size) + chunk.padding + 1, vec2i(0));
    let legal = select(0u, u32(count.x), u32(first.y) < u32(count.y));
#for i in range(inputs)
    let value{{ i }} = select(IMPOSSIBLE, row[{{ i }}], u32(first.x + {{ i }}) < legal);
#endfor
    var best: Outputs;
#for x in range(columns)
    best[{{ x }}] = value{{ 2 * x + REACH }};
#for move in range(-REACH, REACH + 1) if move
    best[{{ x }}] = max(best[{{ x }}], value{{ 2 * x + REACH + move }} - deformation_cost(part.deformation.xy, {{ -move }}.0));
#endfor
#endfor
    return best;
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    // Blocks are as equal as they can be, and the parts follow one another, so that small levels fill their workgroups.
    let counts = (task.size + BLOCK - 1) / BLOCK;
    let part_index = job.thread / (counts.x * counts.y);
    if part_index >= chunk.parts {
        return;
    }
    let height = (task.size.y + counts.y - 1) / counts.y;
    let corner = block_corner(job.thread - part_index * counts.x * counts.y, task.size.x, vec2i(BLOCK.x, height));
    let rows = min(height, task.size.y - corner.y);
    let part = parts[part_index];
    let anchor = 2 * (task.origin + corner) + part.anchor;
    let output = part_index * chunk.positions + task.first_position + corner.y * task.size.x + corner.x;

    // `pending[k]` is the best so far for output row `step - REACH / 2 + k`.
    var pending: array<Outputs, {{ REACH }}>;
    for (var step = -REACH / 2; step < rows + REACH / 2; step++) {
        let even = transformed_row(task.parts, part, anchor.x - REACH, anchor.y + 2 * step);
        let odd = transformed_row(task.parts, part, anchor.x - REACH, anchor.y + 2 * step + 1);
        let finished = step - REACH / 2;
#for x in range(columns)
#for k in range(REACH + 1)
        var best{{ x }}_{{ k }} = even[{{ x }}] - deformation_cost(part.deformation.zw, {{ 2 * k - REACH }}.0);
#if k > 0
        best{{ x }}_{{ k }} = max(best{{ x }}_{{ k }}, odd[{{ x }}] - deformation_cost(part.deformation.zw, {{ 2 * k - REACH - 1 }}.0));
#endif
#if k < REACH
        best{{ x }}_{{ k }} = max(best{{ x }}_{{ k }}, pending[{{ k }}][{{ x }}]);
#endif
#if k > 0
        pending[{{ k - 1 }}][{{ x }}] = best{{ x }}_{{ k }};
#endif
#endfor
        if finished >= 0 && corner.x + {{ x }} < task.size.x {
            part_scores[output + finished * task.size.x + {{ x }}] = best{{ x }}_0;
        }
#endfor
    }
}
