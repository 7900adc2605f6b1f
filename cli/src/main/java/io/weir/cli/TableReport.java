package io.weir.cli;

import static java.util.stream.Collectors.joining;

import io.weir.nixl.Inspection;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import org.jline.utils.AttributedString;

/** A row for each agent, and under the table a line for each thing that went wrong. */
final class TableReport implements Report {
  private static final List<String> TITLES =
      List.of("AGENT", "FILE", "SENT", "RECEIVED", "TRANSFERS", "P50", "P99", "ERRORS", "FILL");
  private static final int TEXT_COLUMNS = 2;

  private final List<List<String>> rows = new ArrayList<>(List.of(TITLES));
  private final List<String> remarks = new ArrayList<>();
  private final PrintWriter out;

  TableReport(PrintWriter out) {
    this.out = out;
  }

  @Override
  public void add(Inspection file) {
    Snapshot totals = file.snapshot();
    Histogram times = totals.points(Metrics.XFER_TIME_HISTOGRAM).get(0).histogram();
    long transfers = totals.sum(Metrics.TX_REQUESTS) + totals.sum(Metrics.RX_REQUESTS);
    String agent =
        Text.printable(
            Report.agent(file.labels())
                + file.labels().get(Labels.PID).map(pid -> " (pid " + pid + ")").orElse(""));
    rows.add(
        List.of(
            agent,
            kind(file),
            Unit.BYTES.format((double) totals.sum(Metrics.TX_BYTES)),
            Unit.BYTES.format((double) totals.sum(Metrics.RX_BYTES)),
            Long.toUnsignedString(transfers),
            Unit.MICROSECONDS.format(times.quantile(0.5)),
            Unit.MICROSECONDS.format(times.quantile(0.99)),
            Long.toString(totals.sum(Metrics.ERRORS)),
            fill(file)));
    troubles(file).forEach(trouble -> remarks.add(agent + ": " + trouble));
  }

  private static String kind(Inspection file) {
    return switch (file.kind()) {
      case RING -> "ring v" + file.version();
      case LIVE_STORE -> "live store";
      case ENDED_STORE -> "ended store";
      case STALE_STORE -> "stale store";
      case LIVE_TAP -> "live tap";
      case ENDED_TAP -> "ended tap";
    };
  }

  private static String fill(Inspection file) {
    if (file.kind() != Inspection.Kind.RING) {
      return "-";
    }
    return file.isFull() ? "full" : file.unread() + "/" + (file.capacity() - 1);
  }

  private static List<String> troubles(Inspection file) {
    Snapshot totals = file.snapshot();
    List<String> troubles = new ArrayList<>();
    if (totals.sum(Metrics.ERRORS) > 0) {
      troubles.add(
          totals.points(Metrics.ERRORS).stream()
              .filter(point -> point.value() > 0)
              .map(point -> point.value() + " " + point.labels().get(Labels.STATUS).orElseThrow())
              .collect(joining(", ", "errors: ", "")));
    }
    if (totals.sum(Metrics.EVENTS_DROPPED) > 0) {
      troubles.add("events that it reports dropped: " + totals.sum(Metrics.EVENTS_DROPPED));
    }
    if (totals.sum(Metrics.COLLECTOR_UNKNOWN_EVENTS) > 0) {
      troubles.add("events of an unknown kind: " + totals.sum(Metrics.COLLECTOR_UNKNOWN_EVENTS));
    }
    if (file.isFull()) {
      troubles.add("its ring is full, so new events are discarded; run weir collect to drain it");
    }
    return troubles;
  }

  @Override
  public void finish() {
    if (rows.size() == 1) {
      return;
    }
    int[] widths = new int[TITLES.size()];
    for (List<String> row : rows) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], columns(row.get(i)));
      }
    }
    for (List<String> row : rows) {
      List<String> cells = new ArrayList<>();
      for (int i = 0; i < widths.length; i++) {
        String padding = " ".repeat(widths[i] - columns(row.get(i)));
        cells.add(i < TEXT_COLUMNS ? row.get(i) + padding : padding + row.get(i));
      }
      out.println(String.join("  ", cells));
    }
    if (!remarks.isEmpty()) {
      out.println();
      remarks.forEach(out::println);
    }
  }

  private static int columns(String cell) {
    return new AttributedString(cell).columnLength();
  }
}
