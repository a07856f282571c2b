{# Reads `count` responses of a filter along a row, in its own steps. The importer binds `responses`.
   A filter's response is the sum of its patches' responses, which are zero outside their planes. Without
   `many_patches` it has one, and needs no loop, which is slow on a software adapter. #}

#macro row_reader(name, count, many_patches, PATCH, STEP)
fn {{ name }}(plane: Plane, first_patch: i32, size: vec2i, at: vec2i) -> array<i32, {{ count }}> {
    let last_pair = arrayLength(&responses) - 1u;
    var sums: array<i32, {{ count }}>;
    var start = plane.start + first_patch * {{ STEP }} * plane.row_stride;
    var corner = vec2i(0);
    {{ "while corner.y < size.y " if many_patches else "" }}{
        let local = at + corner - plane.origin;
        let has_row = u32(local.y) < u32(plane.size.y);
        let width = select(0u, u32(plane.size.x), has_row);
        let tile_row = i32(select(0u, u32(local.y), has_row) / {{ STEP }}u);
        let first = start + (local.y - {{ STEP }} * tile_row) * plane.row_stride + tile_row * plane.size.x + local.x;
        // Whole pairs are loaded, from the one that holds the first response, and then shifted into place.
#for i in range((count + 6) // 4)
        let pair{{ i }} = pair_words(responses[min(u32((first >> 2u) + {{ i }}), last_pair)]);
#endfor
#for i in range(count // 2 + 1)
#set next = [i + 1, (count + 6) // 4 * 2 - 1] | min
        let two{{ i }} = unpack_signed(select(pair{{ i // 2 }}[{{ i % 2 }}], pair{{ next // 2 }}[{{ next % 2 }}], (first & 2) != 0));
#endfor
#for i in range(count)
        let value{{ i }} = select(two{{ i // 2 }}[{{ i % 2 }}], two{{ (i + 1) // 2 }}[{{ (i + 1) % 2 }}], (first & 1) != 0);
        sums[{{ i }}] += select(0, value{{ i }}, u32(local.x + {{ i }}) < width);
#endfor
        start += {{ STEP }} * plane.row_stride;
        corner = select(vec2i(0, corner.y + {{ PATCH }}), vec2i(corner.x + {{ PATCH }}, corner.y), corner.x + {{ PATCH }} < size.x);
    }
    return sums;
}
#endmacro
