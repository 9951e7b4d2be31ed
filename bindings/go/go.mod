module kiln

go 1.25.0

require github.com/ebitengine/purego v0.10.2
