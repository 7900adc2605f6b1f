package io.weir.exporter.prometheus;

import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Set;

/** The page at {@code /metrics}: the families of these names, or all if there are none. */
record MetricsView(Format format, Layout layout, Set<String> names, Problems problems)
    implements Pages.View {
  @Override
  public String contentType() {
    return format.contentType();
  }

  @Override
  public void write(Snapshot snapshot, OutputStream out) throws IOException {
    format.write(new Translation(snapshot, layout, format, problems).metrics(names), out);
  }
}
