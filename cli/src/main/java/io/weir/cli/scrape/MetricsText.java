package io.weir.cli.scrape;

import io.weir.cli.scrape.Samples.Series;
import io.weir.spi.Agent;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;

/** Reads a page in Prometheus's text format, by the table of metrics. */
public final class MetricsText {
  /** Some releases of NIXL give each of an agent's series this label. */
  public static final String CATEGORY = "category";

  private final Samples samples = new Samples();
  private final EngineCounters engine = new EngineCounters();

  private MetricsText() {}

  /** Reads the page of this host and port, by which an engine that serves it is named. */
  public static Snapshot read(InputStream in, String place) throws IOException {
    var text = new MetricsText();
    Exposition.read(in, name -> text.engine.notice(name) || row(name).isPresent(), text::add);
    Snapshot.Builder snapshot = text.samples.snapshot();
    if (!text.engine.program().isEmpty()) {
      snapshot.add(new Agent(Labels.EMPTY, text.engine.figures(place)));
    }
    return snapshot.build();
  }

  /** Returns the row that a sample belongs to. Up to 1.0, NIXL's counters lack their suffix. */
  private static Optional<Descriptor> row(String name) {
    if (name.endsWith("_bucket") || name.endsWith("_sum")) {
      return Metrics.named(name.substring(0, name.lastIndexOf('_')))
          .filter(row -> row.kind() == Kind.HISTOGRAM);
    }
    return Metrics.named(name)
        .or(() -> Metrics.named(name + "_total"))
        .filter(row -> row.kind() != Kind.HISTOGRAM);
  }

  private void add(String name, Labels all, double value) throws IOException {
    if (engine.add(name, value)) {
      return;
    }
    Descriptor metric = row(name).orElseThrow();
    // A name without its suffix is a counter only beside the category of an old NIXL.
    if (metric.name().length() <= name.length() || all.get(CATEGORY).isPresent()) {
      Labels labels = all.filter(it -> !it.equals(CATEGORY) && !it.equals(Labels.LE));
      samples.add(Series.of(metric, labels, it -> it), name, all.get(Labels.LE).orElse(""), value);
    }
  }
}
