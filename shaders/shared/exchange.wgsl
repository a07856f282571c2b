{# A unit is two tiles of 8x16 complex numbers: 16 lines of 16. A team of threads transforms it, first along one axis and
   then along the other, and its members exchange their results in between. In a team of one, every index is known once
   the calls are inlined, so the unit stays in registers. #}

#macro declare(units)
var<{{ "workgroup" if units else "private" }}> exchange: array<vec2f, {{ 256 * (units or 1) }}>;
#endmacro

{# Places are shuffled within a line, so that neighbouring threads use different banks whichever way they run. #}
{% macro place(line, y, unit="unit") -%}
exchange[256u * {{ unit }} + 16u * ({{ line }}) + (({{ y }}) ^ ({{ line }}) ^ (2u * {{ unit }}))]
{%- endmacro %}
