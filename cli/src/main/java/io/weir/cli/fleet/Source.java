package io.weir.cli.fleet;

/** What a {@link Watch} reads. One source may give the states of many endpoints. */
public sealed interface Source permits MetricsEndpoint, PrometheusSource {}
