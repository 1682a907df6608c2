{# One dispatch: independent kernels, each with its own range of workgroups. #}
{% for number in range(bindings) %}
@group(0) @binding({{ number }}) var<storage, read_write> arena{{ number }}: array<u32>;
{% endfor %}
{% if shared.row %}
var<workgroup> row: array<u32, {{ shared.row }}>;
{% endif %}
{% if shared.partials %}
var<workgroup> partials: array<u32, {{ shared.partials }}>;
{% endif %}
{% if shared.tiles %}
var<workgroup> tiles: array<vec4<f32>, {{ shared.tiles // 4 }}>;
{% endif %}

{% for kernel in kernels %}
{% set name = "kernel" ~ loop.index0 %}
{% include kernel.template %}


{% endfor %}
@compute @workgroup_size({{ threads }})
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let group = id.y * {{ across }}u + id.x;
    {% if counters %}
    // Which step of the submit this is. The first dispatch copies the count, and the last one advances it.
    let step = {{ counters }}[{{ 0 if first else 1 }}];
    {% if first or last %}
    if (group == 0u && thread == 0u) {
        {{ counters }}{{ "[1] = step" if first else "[0] = step + 1u" }};
    }
    {% endif %}
    {% else %}
    let step = 0u;
    {% endif %}
    {% for kernel in kernels %}
    {{ "if" if loop.first else "else if" }} (group < {{ kernel.start + kernel.groups }}u) { kernel{{ loop.index0 }}(group - {{ kernel.start }}u, thread, step); }
    {% endfor %}
}
