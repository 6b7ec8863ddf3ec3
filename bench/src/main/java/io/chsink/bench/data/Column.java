package io.chsink.bench.data;

public record Column(String name, ColumnType type) {}
