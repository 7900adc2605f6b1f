package io.weir.cli.top;

import static io.weir.cli.common.TerminalText.titled;
import static java.util.stream.Collectors.joining;

import io.weir.cli.common.TerminalText;
import io.weir.cli.fleet.HealthNote;
import io.weir.spi.Direction;
import io.weir.spi.Unit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The view for pipes and scripts: whole names, exact counts, two spaces or more between cells. */
final class PlainTable {
  private record Column(String title, Function<TableRow, String> cell) {}

  private static final List<Column> COLUMNS =
      List.of(
          new Column("THROUGHPUT", CellText::throughput),
          new Column("REQ/S", row -> Unit.NONE.format(row.rates().transfers())),
          new Column("TX_BYTES", row -> CellText.exact(row.bytes(Direction.TX))),
          new Column("RX_BYTES", row -> CellText.exact(row.bytes(Direction.RX))),
          new Column("REQUESTS", row -> CellText.exact(row.total().completed())),
          new Column("MEAN", row -> Unit.MICROSECONDS.format(row.total().meanMicros())),
          new Column("P50", row -> CellText.quantile(row.total(), 0.5)),
          new Column("P99", row -> CellText.quantile(row.total(), 0.99)),
          new Column("ERRORS", row -> CellText.exact(row.total().errors())),
          new Column("IN_FLIGHT", row -> CellText.exact(row.open())),
          new Column("LOSS", row -> CellText.loss(row, CellText::exact)),
          new Column("BACKEND", CellText::backend),
          new Column("FAIL/S", row -> Unit.NONE.format(row.rates().failures())),
          new Column("LONGEST", CellText::longestWait),
          new Column("POLL_GAP", row -> CellText.time(row.total().meanPollGapMicros())));

  private PlainTable() {}

  /** The titles stay on the first line, where scripts expect them, so findings come after. */
  static List<String> lines(Frame frame) {
    var columns = new ArrayList<>(COLUMNS);
    columns.add(0, new Column("AGENT/PEER", row -> row.indented(frame.names().inFull(row))));
    if (frame.rows().stream().anyMatch(row -> row.served() > 0)) {
      columns.add(new Column("SERVED", row -> CellText.exact(row.served())));
    }
    var cells = new ArrayList<List<String>>();
    cells.add(columns.stream().map(Column::title).toList());
    for (TableRow row : frame.rows()) {
      cells.add(columns.stream().map(column -> column.cell().apply(row)).toList());
    }
    var text = new ArrayList<>(TerminalText.table(cells, /* textColumns= */ 1));
    List<HealthNote> notes = frame.notes();
    if (!frame.findings().isEmpty() || !frame.blindSpots().isEmpty()) {
      text.add("");
      frame.findings().forEach(f -> text.add(titled(f.kind().title(), f.evidence())));
      frame.blindSpots().forEach(note -> text.add(titled(TerminalText.NOTE, note)));
    }
    if (!notes.isEmpty()) {
      text.add("");
      text.add("Health: " + notes.stream().map(HealthNote::text).collect(joining(", ")));
    }
    return text;
  }
}
