// Multiplies tile spectra by patch spectra, sums over the channels, and transforms the products back to 11x11 responses.
//
// A thread multiplies one frequency of a block of tiles and patches. A team of threads inverts two tiles of one patch.
// Where a workgroup holds all frequencies, it does both, and products never leave it. Otherwise they are two dispatches:
// a layer of the first is one frequency, and its threads run through all of a task's patches.
//
// A task's responses are stored as [patch][row of a tile][tile][column], so a region's rows are unbroken.

alias Task = ProductTask;
#set multiplies = variant != INVERSE_ONLY
#set inverts = variant == INVERSE_ONLY or shared_units > 0
#set tiles, patches = product_block
#set team = 16 if shared_units else 1
#set lanes = 128 if shared_units else lanes
#from "exchange" import declare, place
#include "tasks"
#include "pair"
#include "fft"
#include "tiles"

#if multiplies
@group(0) @binding(2) var<storage> spectra: array<Pair>;
#if variant == UNIFORM_WEIGHTS
@group(0) @binding(3) var<uniform> weights: array<vec4f, {{ WEIGHT_WINDOW // 16 }}>;
#else
@group(0) @binding(3) var<storage> weights: array<{{ "vec2<Pair>" if wide_words else "vec4f" }}>;
#endif
#endif
#if not shared_units
@group(0) @binding({{ 4 if multiplies else 2 }}) var<storage{{ ", read_write" if multiplies else "" }}> products: array<Pair>;
#if multiplies
@group(0) @binding(5) var<uniform> bound: BoundWeights;
#endif

const UNIT_BLOCK = {{ UNIT_BLOCK }}u;

// The spare row keeps one frequency's units in different sets of the cache.
fn product_index(unit: u32, frequency: u32) -> u32 {
    return (unit / UNIT_BLOCK * (FREQUENCIES + 1u) + frequency) * UNIT_BLOCK + unit % UNIT_BLOCK;
}

// A product is stored in 16 bits: its sign, and 3 bits of the exponent and 12 of the mantissa of its magnitude plus
// this. No response of 16-bit fixed point can overflow that. An f16 would be coarser, and lavapipe converts it slowly.
const PRODUCT_OFFSET = 512.0;
const SIGN = vec2u(0x80000000u);

fn pack_product(product: vec2f) -> u32 {
    let rounded = bitcast<vec2u>(abs(product) + PRODUCT_OFFSET) + 0x400u;
    let halves = ((rounded << vec2u(5u)) & vec2u(0x7fff0000u)) | (bitcast<vec2u>(product) & SIGN);
    return (halves.x >> 16u) | halves.y;
}

fn unpack_product(word: u32) -> vec2f {
    let halves = vec2u(word << 16u, word);
    let bits = ((halves >> vec2u(5u)) & vec2u(0x03fff800u)) | bitcast<vec2u>(vec2f(PRODUCT_OFFSET));
    return bitcast<vec2f>(bitcast<vec2u>(bitcast<vec2f>(bits) - PRODUCT_OFFSET) | (halves & SIGN));
}
#endif

#if inverts
@group(0) @binding({{ 4 if multiplies else 3 }}) var<storage, read_write> responses: array<u32>;
{{ declare(shared_units) }}

fn invert_column(unit: u32, line: u32) {
    let column = fft16(Line({% for ky in range(16) %}{{ place("line", ky ~ "u") }}, {% endfor %}));
#for y in range(STEP)
    {{ place("line", y ~ "u") }} = column[{{ (16 - y) % 16 }}];
#endfor
}

// Leaves the responses of both tiles' rows side by side, two in each line.
fn invert_rows(unit: u32, y: u32) {
#for half in range(2)
    let row{{ half }} = restore_row(Half({% for kx in range(8) %}{{ place((8 * half + kx) ~ "u", "y") }}, {% endfor %}));
#endfor
#for line in range(STEP)
    {{ place(line ~ "u", "y") }} = vec2f({% for x in [2 * line, 2 * line + 1] %}row{{ x // STEP }}[{{ x % STEP }}], {% endfor %});
#endfor
}

fn store_row(unit: u32, member: u32, y: u32, start: u32) {
#for first in range(0, STEP, team)
    responses[start + member + {{ first }}u] = pack_signed({{ place("member + " ~ first ~ "u", "y") }});
#endfor
}

// Inverts the units in `exchange`. This thread's holds those of the task's `pair` and `nth` patch, if it is busy.
fn invert(task: Task, unit: u32, member: u32, is_busy: bool, pair: u32, nth: u32) {
    if is_busy {
#for first in range(0, 16, team)
        invert_column(unit, member + {{ first }}u);
#endfor
    }
    {{ "workgroupBarrier();" if shared_units else "" }}
    if is_busy && member < {{ STEP }}u {
#for first in range(0, STEP, team)
        invert_rows(unit, member + {{ first }}u);
#endfor
    }
    {{ "workgroupBarrier();" if shared_units else "" }}
    if is_busy && member < {{ STEP }}u {
#for y in range(STEP)
        store_row(unit, member, {{ y }}u, task.first_response + (nth * task.row_words + pair) * {{ STEP }}u + {{ y }}u * task.row_words);
#endfor
    }
}

#if not shared_units
fn load_columns(kx: u32, first_product: u32) {
#for ky in range(16)
    let words{{ ky }} = pair_words(products[first_product + (kx + {{ 8 * ky }}u) * UNIT_BLOCK]);
#for half in range(2)
    {{ place("kx + " ~ 8 * half ~ "u", ky ~ "u", "0u") }} = unpack_product(words{{ ky }}[{{ half }}]);
#endfor
#endfor
}
#endif
#endif

#if multiplies
// The high half of a word keeps its place, so both parts of a number are 2^16 times their steps.
fn two_channels(index: u32) -> vec4f {
    let words = pair_words(spectra[index]).xxyy;
    return vec4f(bitcast<vec4i>((words << vec4u(16u, 0u, 16u, 0u)) & vec4u(0xffff0000u)));
}

fn two_weights(patch_index: u32, channel_pair: u32, frequency: u32) -> vec4f {
#if shared_units
    let stored = weights[(patch_index * CHANNEL_PAIRS + channel_pair) * FREQUENCIES + frequency];
#else
    let stored = weights[((frequency - bound.first_frequency) * bound.patches + patch_index) * CHANNEL_PAIRS + channel_pair];
#endif
    return {{ "vec4f(unpack_floats(stored.x), unpack_floats(stored.y))" if wide_words and variant != UNIFORM_WEIGHTS else "stored" }};
}

// Adds the complex products of two channels.
fn multiply_add(sum: vec2f, z: vec4f, w: vec4f) -> vec2f {
    let first = fma(z.yx, vec2f(-w.y, w.y), fma(z.xy, w.xx, sum));
    return fma(z.wz, vec2f(-w.w, w.w), fma(z.zw, w.zz, first));
}

{# Adds one pair of channels to `sums`. Its spectra are in `z`, with the tile's number and then `suffix`. #}
#macro accumulate(channel_pair, suffix)
#for p in range(patches)
        {
            let w = two_weights(task.first_patch + min(nth + {{ p }}u, task.patches - 1u), {{ channel_pair }}, frequency);
#for t in range(tiles)
            sums[{{ p }}][{{ t }}] = multiply_add(sums[{{ p }}][{{ t }}], z{{ t }}{{ suffix }}, w);
#endfor
        }
#endfor
#endmacro

alias Sums = array<array<vec2f, {{ tiles }}>, {{ patches }}>;

{# Stores the sums of the block of patches that starts at `nth`. #}
#macro store_sums(nth)
#for p in range(patches)
#for k in range(tiles // 2)
    products[product_index(task.first_unit + min({{ nth }} + {{ p }}u, task.patches - 1u) * task.pairs + pair{{ k }}, frequency)] =
        to_pair(vec2u(pack_product(sums[{{ p }}][{{ 2 * k }}]), pack_product(sums[{{ p }}][{{ 2 * k + 1 }}])));
#endfor
#endfor
#endmacro
#endif

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
#set pairs = tiles // 2
#if shared_units
    // Workgroups that read the same spectra follow one another.
    let blocks = (task.patches + {{ patches - 1 }}u) / {{ patches }}u;
    let first_pair = u32(job.group) / blocks * {{ pairs }}u;
    let nth = u32(job.group) % blocks * {{ patches }}u;
    if first_pair >= task.pairs {
        return;
    }
    let first_tile = task.first_tile + 2u * first_pair;
    let frequency = thread.lane;
    var sums: Sums;
    for (var channel_pair = 0u; channel_pair < CHANNEL_PAIRS; channel_pair++) {
#for t in range(tiles)
        let z{{ t }} = two_channels(spectrum_index(first_tile + {{ t }}u, channel_pair, frequency));
#endfor
{{ accumulate("channel_pair", "") }}
    }
#set units = [shared_units, pairs * patches] | min
#for first in range(0, pairs * patches, units)
#if first
    workgroupBarrier();
#endif
#for unit in range(units)
#for half in range(2)
    {{ place("frequency % 8u + " ~ 8 * half ~ "u", "frequency / 8u", unit ~ "u") }} = sums[{{ (first + unit) // pairs }}][{{ (first + unit) % pairs * 2 + half }}];
#endfor
#endfor
    workgroupBarrier();
    let own{{ first }} = {{ first }}u + thread.lane / 16u;
    let pair{{ first }} = first_pair + own{{ first }} % {{ pairs }}u;
    let nth{{ first }} = nth + own{{ first }} / {{ pairs }}u;
    let is_busy{{ first }} = thread.lane < {{ 16 * units }}u && pair{{ first }} < task.pairs && nth{{ first }} < task.patches;
    invert(task, thread.lane / 16u, thread.lane % 16u, is_busy{{ first }}, pair{{ first }}, nth{{ first }});
#endfor
#elif multiplies
    let first_pair = u32(job.group) * LANES * {{ pairs }}u;
    if first_pair >= task.pairs {
        return;
    }
    let frequency = bound.first_frequency + thread.group.z;
#for k in range(pairs)
    // Past the task's end, a thread repeats the last pair.
    let pair{{ k }} = min(first_pair + {{ k }}u * LANES + thread.lane, task.pairs - 1u);
#for t in [2 * k, 2 * k + 1]
    let input{{ t }} = spectrum_index(task.first_tile + 2u * pair{{ k }} + {{ t % 2 }}u, 0u, frequency);
#for c in range(CHANNELS // 2)
    let z{{ t }}_{{ c }} = two_channels(input{{ t }} + {{ c }}u * PAIR_STRIDE);
#endfor
#endfor
#endfor
    // Sums are stored a turn late. Lavapipe would else finish one before it starts the next, and wait for each term.
    var sums: Sums;
    for (var nth = 0u; nth < task.patches; nth += {{ patches }}u) {
{{ store_sums("max(nth, " ~ patches ~ "u) - " ~ patches ~ "u") }}
        sums = Sums();
#for c in range(CHANNELS // 2)
{{ accumulate(c ~ "u", "_" ~ c) }}
#endfor
    }
{{ store_sums("(task.patches - 1u) / " ~ patches ~ "u * " ~ patches ~ "u") }}
#else
    let unit = u32(job.thread);
    let nth = unit / task.pairs;
    if nth >= task.patches {
        return;
    }
#for kx in range(8)
    load_columns({{ kx }}u, product_index(task.first_unit + unit, 0u));
#endfor
    invert(task, 0u, 0u, true, unit - nth * task.pairs, nth);
#endif
}
