package io.weir.cli.scrape;

import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.TreeMap;

/** Adds up, by kind, the errors that one page of vLLM's or SGLang's own metrics counts. */
public final class EngineCounters {
  private static final Map<String, String> KINDS =
      Map.of(
          "vllm:nixl_num_failed_transfers_total", "failed_transfers",
          "vllm:nixl_num_failed_notifications_total", "failed_notifications",
          "vllm:nixl_num_kv_expired_reqs_total", "expired_leases",
          "vllm:nixl_num_declined_expired_reads_total", "declined_reads",
          "vllm:mooncake_num_failed_transfers_total", "failed_transfers",
          "vllm:mooncake_num_failed_recvs_total", "failed_transfers",
          "vllm:mooncake_num_kv_expired_reqs_total", "expired_leases",
          "sglang:num_transfer_failed_reqs_total", "failed_transfers",
          "sglang:num_bootstrap_failed_reqs_total", "failed_transfers");

  private final Map<String, Long> errors = new TreeMap<>();
  private String program = "";

  EngineCounters() {
    // SGLang shows a counter only from its first error on, and that error must count as a rise.
    KINDS.values().forEach(kind -> errors.put(kind, 0L));
  }

  public static EngineCounters read(InputStream page) throws IOException {
    var counters = new EngineCounters();
    Exposition.read(page, counters::notice, (name, labels, value) -> counters.add(name, value));
    if (counters.program.isEmpty()) {
      throw new IOException("it has no metric of vLLM or SGLang");
    }
    return counters;
  }

  /** Learns from a sample's name whose page this is, and returns whether it counts errors. */
  boolean notice(String name) {
    if (name.startsWith("vllm:") || name.startsWith("sglang:")) {
      program = name.substring(0, name.indexOf(':'));
    }
    return KINDS.containsKey(name);
  }

  /** Adds a sample if it counts errors, and returns whether it does. */
  boolean add(String name, double value) {
    String kind = KINDS.get(name);
    if (kind != null && value > 0) {
      errors.merge(kind, (long) value, (sum, more) -> (long) ((double) sum + more));
    }
    return kind != null;
  }

  /** Returns {@code vllm} or {@code sglang}, or an empty text for the page of anything else. */
  public String program() {
    return program;
  }

  public Map<String, Long> errors() {
    return errors;
  }

  /** Returns the figures of an engine that has just answered from this host and port. */
  Figures figures(String place) {
    Labels engine = Labels.of(Labels.ENGINE, program + "@" + place);
    Figures.Builder figures = Figures.builder(0).add(Metrics.ENGINE_UP, engine, 1);
    errors.forEach(
        (kind, count) -> figures.add(Metrics.ENGINE_ERRORS, engine.with(Labels.KIND, kind), count));
    return figures.build();
  }
}
