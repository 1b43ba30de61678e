"""A result as a notebook shows it."""

import base64

import jinja2

from nlsp_cli.outputs.csv_tables import preview
from nlsp_cli.outputs.result import Result

TEMPLATE = """\
<div class="tex2jax_ignore mathjax_ignore">
{% for line in read %}<p><small>{{ line }}</small></p>{% endfor %}
<ul>{% for answer in result.leading %}<li>{{ answer }}</li>{% endfor %}</ul>
{% for warning in result.all_warnings %}<p><b>Warning:</b> {{ warning }}</p>{% endfor %}
<table>
<thead><tr>{% for column in table.columns %}<th>{{ column }}</th>{% endfor %}</tr></thead>
<tbody>
{% for row in table.rows %}
<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</tbody>
</table>
<p><small>{{ table.rows | length }} of {{ table.length }} rows, and {{ table.columns | length }}
of {{ table.width }} columns. Whole, in <code>.tables</code>: {{ result.tables | join(", ") }}.
</small></p>
{% for name, figure in result.figures.items() %}
<figure>
<img src="data:image/png;base64,{{ images[name] }}" alt="{{ figure.title }}"
     style="max-width: min(100%, 48rem)">
<figcaption>{{ figure.caption }}</figcaption>
</figure>
{% endfor %}
</div>"""


def as_html(result: Result) -> str:
    """What was read, the answers, the main table and the figures."""
    return jinja2.Template(TEMPLATE, autoescape=True, trim_blocks=True).render(
        result=result,
        read=result.source.lines if result.source else [],
        table=preview(next(iter(result.tables.values())), result.highlight),
        images={
            name: base64.b64encode(figure.render(["png"])["png"]).decode()
            for name, figure in result.figures.items()
        },
    )
