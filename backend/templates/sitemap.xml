<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{%- for (url, changed_at) in pages %}
<url><loc>{{ url }}</loc>{% if let Some(time) = changed_at %}<lastmod>{{ time.rfc3339() }}</lastmod>{% endif %}</url>
{%- endfor %}
</urlset>
