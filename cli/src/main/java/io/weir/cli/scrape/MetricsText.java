package io.weir.cli.scrape;

import io.weir.cli.scrape.Samples.Series;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads a page in Prometheus's text format: the table's metrics, and an engine's own errors. */
public final class MetricsText {
  /** Some releases of NIXL give each of an agent's series this label. */
  public static final String CATEGORY = "category";

  /** The kind of error that each of vLLM's and SGLang's counters counts. */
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

  private final Samples samples = new Samples();
  private final Map<String, Double> errors = new TreeMap<>();
  private String program = "";

  private MetricsText() {}

  /** Reads the page of this host and port, by which an engine that serves it is named. */
  public static Snapshot read(InputStream in, String place) throws IOException {
    var text = new MetricsText();
    Exposition.read(in, text::isWanted, text::add);
    Snapshot.Builder snapshot = text.samples.snapshot();
    if (!text.program.isEmpty()) {
      Labels engine = Labels.of(Labels.ENGINE, text.program + "@" + place);
      snapshot.add(Metrics.ENGINE_UP, engine, 0, 1);
      // SGLang shows a counter only from its first error on, and that error must count as a rise.
      KINDS.values().forEach(kind -> text.errors.putIfAbsent(kind, 0.0));
      text.errors.forEach(
          (kind, sum) ->
              snapshot.add(
                  Metrics.ENGINE_ERRORS, engine.with(Labels.KIND, kind), 0, sum.longValue()));
    }
    return snapshot.build();
  }

  /** Also learns from a sample's name whose page this is. */
  private boolean isWanted(String name) {
    if (name.startsWith("vllm:") || name.startsWith("sglang:")) {
      program = name.substring(0, name.indexOf(':'));
      return KINDS.containsKey(name);
    }
    return row(name) != null;
  }

  /** Returns the row that a sample belongs to. Up to 1.0, NIXL's counters lack their suffix. */
  private static @Nullable Descriptor row(String name) {
    Descriptor row = Samples.METRICS.getOrDefault(name, Samples.METRICS.get(name + "_total"));
    // In text, a sample with a histogram's own name is a summary's quantile.
    return row != null && row.kind() == Kind.HISTOGRAM && row.name().equals(name) ? null : row;
  }

  private void add(String name, Labels all, double value) throws IOException {
    Descriptor metric = row(name);
    if (metric == null) {
      errors.merge(KINDS.get(name), value > 0 ? value : 0, Double::sum);
    } else if (Samples.METRICS.containsKey(name) || all.get(CATEGORY).isPresent()) {
      // A name without its suffix is a counter only beside the category of an old NIXL.
      Labels labels = all.filter(it -> !it.equals(CATEGORY) && !it.equals(Labels.LE));
      samples.add(Series.of(metric, labels, it -> it), name, all.get(Labels.LE).orElse(""), value);
    }
  }
}
