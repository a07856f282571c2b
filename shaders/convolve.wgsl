// Multiplies tile spectra by patch spectra, sums over the channels, and transforms the products back to 11x11 responses.
//
// A thread multiplies one frequency of a block of tiles and patches. A team of threads inverts two tiles of one patch.
// Where a workgroup holds all frequencies, it does both, and products never leave it. Otherwise they are two dispatches:
// a layer of the first is one frequency, and its threads run through all patches; a layer of the second is one patch.
//
// Responses are 16-bit fixed point, stored as [patch][row of a tile][tile][column], so a region's rows are unbroken.

#set multiplies = variant != INVERSE_ONLY
#set inverts = variant == INVERSE_ONLY or shared_units > 0
#set tiles, patches = product_block
#set team = 16 if shared_units else 1
#set lanes = 128 if shared_units else lanes
#from "exchange" import declare, place
#include "grid"
#include "pair"
#include "fft"
#include "tiles"

@group(0) @binding(0) var<uniform> slab: Slab;
#if multiplies
@group(0) @binding(1) var<storage> spectra: array<Pair>;
#if variant == UNIFORM_WEIGHTS
@group(0) @binding(2) var<uniform> weights: array<vec4f, {{ WEIGHT_WINDOW // 16 }}>;
#else
@group(0) @binding(2) var<storage> weights: array<{{ "vec2<Pair>" if wide_words else "vec4f" }}>;
#endif
#endif
#if not shared_units
@group(0) @binding({{ 3 if multiplies else 1 }}) var<storage{{ ", read_write" if multiplies else "" }}> products: array<Pair>;

const PRODUCT_BLOCK = 16u;

// `tile` counts from the slab's first. The spare row keeps one frequency's patches in different sets of the cache.
fn product_index(tile: u32, patch_index: u32, frequency: u32) -> u32 {
    return ((tile / PRODUCT_BLOCK * slab.patches + patch_index) * (FREQUENCIES + 1u) + frequency) * PRODUCT_BLOCK + tile % PRODUCT_BLOCK;
}
#endif

// The patches that some tiles need, as a first and an end. The parts' come before the roots'.
fn patches_for(first_tile: u32, count: u32) -> vec2u {
    let has_parts = first_tile < slab.end_part_tile && first_tile + count > slab.first_part_tile;
    let has_roots = first_tile < slab.end_root_tile && first_tile + count > slab.first_root_tile;
    return select(vec2u(slab.part_patches), vec2u(0u, slab.patches), vec2(has_parts, has_roots));
}

#if inverts
@group(0) @binding({{ 3 if multiplies else 2 }}) var<storage, read_write> responses: array<u32>;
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

fn store_row(unit: u32, member: u32, y: u32, corner: u32) {
#for first in range(0, STEP, team)
    responses[corner + y * slab.row_words + member + {{ first }}u] = pack_signed({{ place("member + " ~ first ~ "u", "y") }});
#endfor
}

// Inverts the units in `exchange`. This thread's holds the products of `tile` and the next one, if it is busy.
fn invert(unit: u32, member: u32, is_busy: bool, tile: u32, patch_index: u32) {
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
        store_row(unit, member, {{ y }}u, (patch_index * slab.row_words + tile / 2u) * {{ STEP }}u);
#endfor
    }
}

#if not shared_units
fn load_column(line: u32, first_product: u32) {
#for ky in range(16)
    {{ place("line", ky ~ "u", "0u") }} = unpack_floats(products[first_product + {{ 8 * ky }}u * PRODUCT_BLOCK]);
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
    let stored = weights[((frequency - slab.first_frequency) * slab.patches + patch_index) * CHANNEL_PAIRS + channel_pair];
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
            let w = two_weights(first_patch + {{ p }}u, {{ channel_pair }}, frequency);
#for t in range(tiles)
            sums[{{ p }}][{{ t }}] = multiply_add(sums[{{ p }}][{{ t }}], z{{ t }}{{ suffix }}, w);
#endfor
        }
#endfor
#endmacro

alias Sums = array<array<vec2f, {{ tiles }}>, {{ patches }}>;
#endif

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
#if shared_units
    // Workgroups that read the same spectra follow one another.
    let blocks = slab.patches / {{ patches }}u;
    let first_tile = slab.first_tile + group_index(thread) / blocks * {{ tiles }}u;
    let first_patch = group_index(thread) % blocks * {{ patches }}u;
    let needed = patches_for(first_tile, {{ tiles }}u);
    if first_patch >= needed.y || first_patch + {{ patches }}u <= needed.x || first_tile >= slab.end_tile {
        return;
    }
    let frequency = thread.lane;
    var sums: Sums;
    for (var channel_pair = 0u; channel_pair < CHANNEL_PAIRS; channel_pair++) {
#for t in range(tiles)
        let z{{ t }} = two_channels(spectrum_index(first_tile + {{ t }}u, channel_pair, frequency));
#endfor
{{ accumulate("channel_pair", "") }}
    }
#set pairs = tiles // 2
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
    invert(thread.lane / 16u, thread.lane % 16u, thread.lane < {{ 16 * units }}u, first_tile + own{{ first }} % {{ pairs }}u * 2u, first_patch + own{{ first }} / {{ pairs }}u);
#endfor
#elif multiplies
    let count = slab.end_tile - slab.first_tile;
    let first_tile = group_index(thread) * LANES * {{ tiles }}u;
    if first_tile + thread.lane >= count {
        return;
    }
    let frequency = slab.first_frequency + thread.group.z;
#for t in range(tiles)
    // Past the slab's end, a thread repeats its first tile.
    let tile{{ t }} = first_tile + thread.lane + select(0u, {{ t }}u * LANES, first_tile + thread.lane + {{ t }}u * LANES < count);
    let input{{ t }} = spectrum_index(slab.first_tile + tile{{ t }}, 0u, frequency);
#for c in range(CHANNELS // 2)
    let z{{ t }}_{{ c }} = two_channels(input{{ t }} + {{ c }}u * PAIR_STRIDE);
#endfor
#endfor
    let needed = patches_for(slab.first_tile + first_tile, LANES * {{ tiles }}u);
    for (var first_patch = needed.x / {{ patches }}u * {{ patches }}u; first_patch < needed.y; first_patch += {{ patches }}u) {
        var sums: Sums;
#for c in range(CHANNELS // 2)
{{ accumulate(c ~ "u", "_" ~ c) }}
#endfor
#for p in range(patches)
#for t in range(tiles)
        products[product_index(tile{{ t }}, first_patch + {{ p }}u, frequency)] = pack_floats(sums[{{ p }}][{{ t }}]);
#endfor
#endfor
    }
#else
    let tile = 2u * thread_index(thread);
    let needed = patches_for(slab.first_tile + tile, 2u);
    if slab.first_tile + tile >= slab.end_tile || thread.group.z < needed.x || thread.group.z >= needed.y {
        return;
    }
#for line in range(16)
    load_column({{ line }}u, product_index(tile + {{ line // 8 }}u, thread.group.z, {{ line % 8 }}u));
#endfor
    invert(0u, 0u, true, slab.first_tile + tile, thread.group.z);
#endif
}
