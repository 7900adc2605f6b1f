package io.weir.cli.top;

import static java.util.stream.Collectors.joining;

import io.weir.cli.top.Counts.Figure;
import io.weir.spi.Unit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The view for pipes and scripts: whole names, exact counts, two spaces or more between cells. */
final class PlainTable {
  // A longer name is printed whole, but does not widen every other row.
  private static final int MAX_PADDING = 64;

  private record Column(String title, Function<Row, String> cell) {}

  private static final List<Column> COLUMNS =
      List.of(
          new Column("AGENT/PEER", row -> row.indented(row.name())),
          new Column("THROUGHPUT", row -> Cells.throughput(row.bytesPerSecond())),
          rate("REQ/S", Figure.TRANSFERS),
          count("TX_BYTES", Figure.TX_BYTES),
          count("RX_BYTES", Figure.RX_BYTES),
          count("REQUESTS", Figure.TRANSFERS),
          new Column("MEAN", row -> Unit.MICROSECONDS.format(row.total().meanMicros())),
          new Column("P50", row -> Cells.quantile(row.total(), 0.5)),
          new Column("P99", row -> Cells.quantile(row.total(), 0.99)),
          count("ERRORS", Figure.ERRORS),
          count("IN_FLIGHT", Figure.IN_FLIGHT),
          new Column("LOSS", row -> Cells.loss(row.total(), Cells::exact)),
          new Column("BACKEND", Cells::backend),
          rate("FAIL/S", Figure.ERRORS),
          new Column("LONGEST", row -> Cells.longestWait(row.total())),
          new Column("POLL_GAP", row -> Cells.time(row.total().meanPollGapMicros())));

  private PlainTable() {}

  /** The titles stay on the first line, where scripts expect them, so findings come after. */
  static List<String> lines(Frame frame) {
    List<Row> rows = frame.rows();
    List<Health.Note> notes = frame.notes();
    var lines = new ArrayList<StringBuilder>();
    for (int i = 0; i <= rows.size(); i++) {
      lines.add(new StringBuilder());
    }
    for (Column column : COLUMNS) {
      var cells = new ArrayList<>(List.of(column.title()));
      rows.forEach(row -> cells.add(column.cell().apply(row)));
      int width = Math.min(MAX_PADDING, cells.stream().mapToInt(Cells::width).max().orElse(0));
      for (int i = 0; i < cells.size(); i++) {
        StringBuilder line = lines.get(i);
        String cell = cells.get(i);
        line.append(line.isEmpty() ? Cells.left(cell, width) : "  " + Cells.right(cell, width));
      }
    }
    var text = new ArrayList<>(lines.stream().map(StringBuilder::toString).toList());
    if (!frame.findings().isEmpty()) {
      text.add("");
      frame.findings().forEach(f -> text.add(FindingsView.margin(f.kind().title()) + f.evidence()));
    }
    if (!notes.isEmpty()) {
      text.add("");
      text.add("Health: " + notes.stream().map(Health.Note::text).collect(joining(", ")));
    }
    return text;
  }

  private static Column rate(String title, Figure figure) {
    return new Column(title, row -> Unit.NONE.format(row.series().perSecond(figure)));
  }

  private static Column count(String title, Figure figure) {
    return new Column(title, row -> Cells.exact(row.total().get(figure)));
  }
}
