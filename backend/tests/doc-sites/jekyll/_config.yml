title: Example news
url: https://example.org
