// Transforms 16x16 tiles of cells to the frequency domain. A team of threads does two channels of one tile.
//
// The last channel is 1 in the padding and 0 in the image. It is transformed less 1, so that all padding is zero.

#set team = 8 if shared_units else 1
#set lanes = team * shared_units if shared_units else lanes
#from "exchange" import declare, place
alias Task = TileTask;
#include "tasks"
#include "pair"
#include "fft"
#include "tiles"

@group(0) @binding(2) var<storage> cells: array<u32>;
// For each pair of channels, the steps of a spectrum in one step of a feature.
@group(0) @binding(3) var<uniform> gains: array<vec4f, CHANNEL_PAIRS>;
@group(0) @binding(4) var<storage, read_write> spectra: array<Pair>;

const UNITS = LANES / {{ team }}u;
{{ declare(shared_units) }}

// Row `y` of the tile at `corner`, for two channels.
fn transform_rows(unit: u32, y: u32, task: Task, corner: vec2i, channel_pair: u32) {
    let row = corner.y + i32(y);
    let width = select(0u, u32(task.size.x), u32(row) < u32(task.size.y));
    let line = task.first_cell + clamp(row, 0, task.size.y - 1) * task.size.x;
    let inside = select(0, -65535, channel_pair == CHANNEL_PAIRS - 1u);
#for x in range(16)
    let word{{ x }} = cells[{{ CHANNELS // 2 }} * (line + clamp(corner.x + {{ x }}, 0, task.size.x - 1)) + i32(channel_pair)];
    let stored{{ x }} = vec2i(i32(word{{ x }} & 0xffffu), i32(word{{ x }} >> 16u) + inside);
    let both{{ x }} = vec2f(select(vec2i(0), stored{{ x }}, u32(corner.x + {{ x }}) < width));
#endfor
#for half in range(2)
    let row{{ half }} = transform_row(array({% for x in range(16) %}both{{ x }}[{{ half }}], {% endfor %}));
#for kx in range(8)
    {{ place((8 * half + kx) ~ "u", "y") }} = row{{ half }}[{{ kx }}];
#endfor
#endfor
}

fn transform_columns(unit: u32, kx: u32, tile: u32, channel_pair: u32, gain: vec2f) {
#for half in range(2)
    let column{{ half }} = fft16(Line({% for y in range(16) %}{{ place("kx + " ~ 8 * half ~ "u", y ~ "u") }}, {% endfor %}));
#endfor
    let first = spectrum_index(tile, channel_pair, kx);
    // Frequencies that are constant down a column can be twice as large as the others.
#for ky in range(16)
    spectra[first + {{ 8 * ky }}u * FREQUENCY_STRIDE] = pack_four_signed(vec4f(column0[{{ ky }}], column1[{{ ky }}]) * gain.xxyy{{ "" if ky else " * 0.5" }});
#endfor
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let index = i32(u32(job.group) * UNITS / CHANNEL_PAIRS);
    if index >= task.tiles.x * task.tiles.y {
        return;
    }
    let channel_pair = (u32(job.group) * UNITS + thread.lane % UNITS) % CHANNEL_PAIRS;
    let unit = {{ "thread.lane % UNITS" if shared_units else "0u" }};
    let member = {{ "thread.lane / UNITS" if shared_units else "0u" }};
    let corner = task.corner + block_corner(index, task.tiles.x, vec2i(1)) * {{ STEP }};
#for first in range(0, 16, team)
    transform_rows(unit, member + {{ first }}u, task, corner, channel_pair);
#endfor
#if shared_units
    workgroupBarrier();
#endif
    let gain = gains[channel_pair].xy;
#for first in range(0, 8, team)
    transform_columns(unit, member + {{ first }}u, u32(task.first_tile + index), channel_pair, gain);
#endfor
}
