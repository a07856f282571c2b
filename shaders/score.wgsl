// Scores components: the bias, the root's response, and each part's best response less its deformation cost. That
// bounded distance transform is taken only at the positions that roots read, which are every second one.
// A thread does a block of root positions for one component. It walks down the block once for each filter.
// Positions are in cells of a level's grid, whose cell (0, 0) starts at the image's corner.
// In variant 0, no part is larger than a patch.
//
// A part's values are integers: 2^30, plus 256 for each of its units, plus a byte that names the move. A maximum thus
// brings the placement along. The byte is the anchor minus the placement, plus REACH, with x in the high four bits.

alias Task = ScanTask;
#include "tasks"
#include "pair"
#from "responses" import row_reader
#set columns = score_block[0]
#set inputs = 2 * columns + 2 * REACH - 1

@group(0) @binding(2) var<uniform> chunk: ChunkParameters;
@group(0) @binding(3) var<uniform> components: array<ComponentEntry, {{ CHUNK_COMPONENTS }}>;
@group(0) @binding(4) var<uniform> parts: array<PartEntry, {{ CHUNK_PARTS }}>;
@group(0) @binding(5) var<storage> responses: array<Pair>;
// Two views of one buffer: [component][position], and then [part][position] in bytes.
@group(0) @binding(6) var<storage, read_write> scores: array<Pair>;
@group(0) @binding(7) var<storage, read_write> placements: array<u32>;

const BLOCK = vec2i({{ columns }}, {{ score_block[1] }});
// A part moves at most this many cells from its anchor, on each axis.
const REACH = {{ REACH }};
// Stands in for minus infinity, which WGSL may not compute with.
const IMPOSSIBLE = -1e30;
const ZERO = 1 << 30;

alias Outputs = array<i32, {{ columns }}>;
// For each offset from -REACH on, what moving there takes off a value.
alias Costs = array<i32, {{ 2 * REACH + 1 }}>;

{{ row_reader("root_row", columns, true, PATCH, STEP) }}
{{ row_reader("part_row", inputs, variant, PATCH, STEP) }}

fn to_value(units: f32) -> i32 {
    return bitcast<i32>(bitcast<u32>(units + ROUNDER) << 8u);
}

fn costs(part: PartEntry, weights: vec2f, code_step: i32) -> Costs {
    return Costs(
#for offset in range(-REACH, REACH + 1)
        to_value(min((weights.x * {{ offset }}.0 + weights.y) * {{ offset }}.0, part.most_cost)) - ZERO - code_step * {{ offset + REACH }},
#endfor
    );
}

// One row of a part's responses, transformed along x. Where the part would leave the padded level, its value is 0.
fn transformed_row(plane: Plane, part: PartEntry, across: Costs, at: vec2i) -> Outputs {
    let row = part_row(plane, part.first_patch, part.size, at);
    let first = at + chunk.padding;
    let count = vec2u(max(plane.grid + 2 * chunk.padding - part.size + 1, vec2i(0)));
#for i in range(inputs)
    let value{{ i }} = select(0, to_value(f32(row[{{ i }}]) * part.gain), u32(first.x + {{ i }}) < count.x);
#endfor
    var best: Outputs;
#for x in range(columns)
    best[{{ x }}] = value{{ 2 * x + 2 * REACH }} - across[0];
#for k in range(1, 2 * REACH + 1)
    best[{{ x }}] = max(best[{{ x }}], value{{ 2 * x + 2 * REACH - k }} - across[{{ k }}]);
#endfor
    best[{{ x }}] = select(0, best[{{ x }}], u32(first.y) < count.y);
#endfor
    return best;
}

fn part_score(part: PartEntry, value: i32) -> f32 {
    return select(IMPOSSIBLE, f32((value - ZERO) >> 8u) * part.unit, value >= ZERO / 2);
}

// `first_score` and `first_placement` are those of the block's corner, which is at `root`.
fn add_part(task: Task, part: PartEntry, root: vec2i, rows: i32, first_score: i32, first_placement: i32) {
    let corner = 2 * root + part.anchor - vec2i(REACH, 0);
    let across = costs(part, part.deformation.xy, 16);
    let down = costs(part, part.deformation.zw, 1);
    // `pending[k]` is the best so far for output row `step - REACH / 2 + k`.
    var pending: array<Outputs, REACH>;
    for (var step = -REACH / 2; step < rows + REACH / 2; step++) {
        let even = transformed_row(task.parts, part, across, corner + vec2i(0, 2 * step));
        let odd = transformed_row(task.parts, part, across, corner + vec2i(0, 2 * step + 1));
#for x in range(columns)
        let best{{ x }} = max(pending[0][{{ x }}], even[{{ x }}] - down[0]);
#for k in range(1, REACH + 1)
        pending[{{ k - 1 }}][{{ x }}] = max(even[{{ x }}] - down[{{ 2 * k }}], odd[{{ x }}] - down[{{ 2 * k - 1 }}]);
#if k < REACH
        pending[{{ k - 1 }}][{{ x }}] = max(pending[{{ k - 1 }}][{{ x }}], pending[{{ k }}][{{ x }}]);
#endif
#endfor
#endfor
        let line = (step - REACH / 2) * task.size.x;
        if line >= 0 {
#for x in range(0, columns, 2)
            let place{{ x }} = (first_score + line + {{ x }}) >> 1u;
            scores[place{{ x }}] = pack_floats(unpack_floats(scores[place{{ x }}]) + vec2f(part_score(part, best{{ x }}), part_score(part, best{{ x + 1 }})));
#endfor
#for x in range(0, columns, 4)
            placements[(first_placement + line + {{ x }}) >> 2u] = {% for k in range(4) %}{{ " | " if k else "" }}(u32(best{{ x + k }} & 255) << {{ 8 * k }}u){% endfor %};
#endfor
        }
    }
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    // Components follow one another, so that small levels fill their workgroups.
    let block = vec2i(BLOCK.x, task.block_rows);
    let counts = (task.size + block - 1) / block;
    let nth = job.thread / (counts.x * counts.y);
    if nth >= task.components {
        return;
    }
    let index = task.first_component + nth;
    let local = block_corner(job.thread - nth * counts.x * counts.y, task.size.x, block);
    let rows = min(block.y, task.size.y - local.y);
    let root = task.origin + local;
    let position = task.first_position + local.y * task.size.x + local.x;
    let first_score = (chunk.first_component + index) * chunk.positions + position;

    let component = components[index];
    let bias = select(component.bias, component.finest_bias, task.in_finest_octave != 0u);
    let last = min(task.roots.grid + chunk.padding - component.size, (task.parts.grid + component.anchor_room) >> vec2u(1u));
    for (var y = 0; y < rows; y++) {
        let at = root + vec2i(0, y);
        let row = root_row(task.roots, component.first_patch, component.size, at);
        let has_row = at.y >= component.first_legal.y && at.y <= last.y;
#for x in range(columns)
        let is_legal{{ x }} = has_row & (at.x + {{ x }} >= component.first_legal.x) & (at.x + {{ x }} <= last.x);
        let score{{ x }} = select(IMPOSSIBLE, bias + f32(row[{{ x }}]) * component.step, is_legal{{ x }});
#if x % 2
        scores[(first_score + y * task.size.x + {{ x }}) >> 1u] = pack_floats(vec2f(score{{ x - 1 }}, score{{ x }}));
#endif
#endfor
    }
    for (var p = component.first_part; p < component.end_part; p++) {
        add_part(task, parts[p], root, rows, first_score, chunk.first_placement + p * chunk.positions + position);
    }
}
