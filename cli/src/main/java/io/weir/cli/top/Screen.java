package io.weir.cli.top;

import static org.jline.utils.AttributedStyle.BOLD;
import static org.jline.utils.AttributedStyle.DEFAULT;

import io.weir.cli.common.TerminalText;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.HealthNote;
import io.weir.findings.Notes;
import io.weir.spi.Unit;
import java.util.ArrayList;
import java.util.List;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jline.utils.AttributedStyle;

/** Lays out a frame for a terminal of any size, and keeps what the keys have chosen. */
final class Screen {
  static final AttributedStyle ALARM = BOLD.foreground(AttributedStyle.RED);
  static final String ESCAPE = "\033";

  private static final int FAR = Integer.MAX_VALUE / 2;

  private enum Mode {
    AGENTS,
    FINDINGS,
    TRANSFERS,
    TIME_MATRIX,
    THROUGHPUT_MATRIX
  }

  private final boolean unicode;
  private Mode mode = Mode.AGENTS;
  private boolean showPeers = true;
  private int first;
  private int page = 1;

  Screen(boolean unicode) {
    this.unicode = unicode;
  }

  /** Takes a key, or an escape and the end of its sequence. The next layout limits a scroll. */
  void press(String key) {
    switch (key) {
      case "p", "P" -> {
        showPeers = !showPeers;
        show(Mode.AGENTS);
      }
      case "a", "A", ESCAPE -> show(Mode.AGENTS);
      case "f", "F" -> show(Mode.FINDINGS);
      case "t", "T" -> show(Mode.TRANSFERS);
      case "m", "M" -> show(mode == Mode.TIME_MATRIX ? Mode.THROUGHPUT_MATRIX : Mode.TIME_MATRIX);
      case "k", ESCAPE + "A" -> first--;
      case "j", ESCAPE + "B" -> first++;
      case "b", ESCAPE + "5~" -> first -= page;
      case " ", ESCAPE + "6~" -> first += page;
      case "g", ESCAPE + "H", ESCAPE + "1~" -> first = 0;
      case "G", ESCAPE + "F", ESCAPE + "4~" -> first = FAR;
      default -> {}
    }
  }

  private void show(Mode wanted) {
    mode = wanted;
    first = 0;
  }

  /** Returns exactly {@code height} lines, none wider than {@code width}. */
  List<AttributedString> lines(Frame frame, int width, int height) {
    var lines = new ArrayList<AttributedString>();
    lines.add(title(frame, width));
    // A lone endpoint's loss is said in the status, with its length.
    if (mode != Mode.FINDINGS && (frame.isLive() || frame.sources().size() > 1)) {
      lines.addAll(FindingsView.summary(frame, width, height / 3));
    }
    lines.add(status(frame));
    View view = view(frame, width);
    lines.addAll(view.titles());

    page = Math.max(1, height - lines.size() - 1);
    first = Math.max(0, Math.min(first, view.size() - page));
    int end = Math.min(view.size(), first + page);
    for (int i = first; i < end; i++) {
      lines.add(view.line().apply(i));
    }
    if (view.size() == 0 && frame.isLive()) {
      lines.add(new AttributedString(view.whyEmpty()));
    }
    while (lines.size() < height - 1) {
      lines.add(AttributedString.EMPTY);
    }
    lines.add(footer(end, view.size(), width));
    return lines.stream().limit(height).map(line -> line.columnSubSequence(0, width)).toList();
  }

  private View view(Frame frame, int width) {
    return switch (mode) {
      case AGENTS -> new AgentsView(frame, showPeers, width, unicode).view();
      case FINDINGS -> FindingsView.of(frame, width);
      case TRANSFERS -> TransferListView.of(frame, width);
      case TIME_MATRIX, THROUGHPUT_MATRIX ->
          new MatrixView(frame, mode == Mode.TIME_MATRIX, width, unicode).view();
    };
  }

  private static AttributedString title(Frame frame, int width) {
    List<TableRow> agents =
        frame.rows().stream().filter(row -> !row.isPeer() && row.source().isLive()).toList();
    double bytes = agents.stream().mapToDouble(TableRow::bytesPerSecond).filter(b -> b > 0).sum();
    double transfers =
        agents.stream().mapToDouble(it -> it.rates().transfers()).filter(t -> t > 0).sum();
    String rates = CellText.throughput(bytes) + "  " + Unit.NONE.format(transfers) + " req/s";
    String sums = frame.isLive() ? TerminalText.count(agents.size(), "agent") + "  " + rates : "";
    List<EndpointState> sources = frame.sources();
    long live = sources.stream().filter(EndpointState::isLive).count();
    String what =
        sources.size() == 1 ? sources.get(0).url() : live + " of " + sources.size() + " endpoints";
    String name = "weir top  ";
    int room = Math.max(12, width - name.length() - sums.length() - 2);
    return new AttributedStringBuilder()
        .append(name, BOLD)
        .append(TerminalText.left(TerminalText.shorten(what, room), room + 2))
        .append(sums, BOLD)
        .toAttributedString();
  }

  private static AttributedString status(Frame frame) {
    if (!frame.isLive()) {
      EndpointState source = frame.sources().get(0);
      String silence = Unit.SECONDS.format((double) source.silence().toSeconds());
      return source.isLost()
          ? new AttributedString("No data for " + silence + ": " + source.problem(), ALARM)
          : new AttributedString("Connecting...");
    }
    var line = new AttributedStringBuilder();
    if (!Notes.untapped(frame.names().fleet()).isEmpty()) {
      line.append("No tap: stuck transfers are unseen (f)", BOLD);
    } else if (!frame.blindSpots().isEmpty()) {
      line.append(TerminalText.count(frame.blindSpots().size(), "note") + " (f)", BOLD);
    }
    for (HealthNote note : frame.notes()) {
      line.append(line.length() == 0 ? "" : ", ");
      line.append(note.text(), note.alarming() ? ALARM : DEFAULT.foreground(AttributedStyle.GREEN));
    }
    return line.toAttributedString();
  }

  private AttributedString footer(int end, int rows, int width) {
    String keys = "q quit  a agents  f findings  t transfers  m matrix  p peers";
    if (end - first < rows) {
      String place = " rows " + (first + 1) + "-" + end + " of " + rows;
      int room = Math.max(0, width - place.length());
      keys = TerminalText.left(keys, room).substring(0, room) + place;
    }
    return new AttributedString(keys, DEFAULT.faint());
  }
}
