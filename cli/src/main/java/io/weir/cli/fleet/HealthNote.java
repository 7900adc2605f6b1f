package io.weir.cli.fleet;

import static io.weir.cli.common.TerminalText.count;

import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;

/** A few printable words on exporters, settings or files, and whether they call for attention. */
public record HealthNote(String text, boolean alarming) {
  // The agents of such files are in no answer.
  private static final Set<String> UNREAD = Set.of("read_only", "waiting");

  /** Sums up the endpoints that answer. Alarms come first, so that a narrow screen keeps them. */
  public static List<HealthNote> of(List<EndpointState> sources) {
    var all =
        new Figures(
            sources.stream()
                .filter(EndpointState::isLive)
                .flatMap(source -> source.snapshot().agents().stream())
                .flatMap(agent -> agent.figures().points().stream())
                .filter(point -> Metrics.named(point.metric().name()).isPresent())
                .toList());
    var notes = new ArrayList<HealthNote>();
    for (String name : values(all, Labels.EXPORTER)) {
      Labels exporter = Labels.of(Labels.EXPORTER, name);
      notes.add(
          exporter(Text.printable(name), all.filter(it -> it.labels().containsAll(exporter))));
    }
    long problems = all.sum(Metrics.PROBLEMS);
    if (problems > 0) {
      notes.add(new HealthNote(count(problems, "problem") + " in the log", true));
    }
    for (String state : values(all, Labels.STATE)) {
      long files = all.sum(Metrics.COLLECTOR_FILES, Labels.of(Labels.STATE, state));
      // The finding blind already speaks of the tap files that wait.
      if (files > (state.equals("waiting") ? all.sum(Metrics.COLLECTOR_UNREAD_TAPS) : 0)) {
        notes.add(
            new HealthNote(count(files, Text.printable(state) + " file"), UNREAD.contains(state)));
      }
    }
    notes.sort((a, b) -> Boolean.compare(b.alarming(), a.alarming()));
    return notes;
  }

  private static List<String> values(Figures figures, String label) {
    return figures.points().stream()
        .flatMap(it -> it.labels().get(label).stream())
        .distinct()
        .sorted()
        .toList();
  }

  private static HealthNote exporter(String name, Figures figures) {
    var details = new StringJoiner(", ", " (", ")").setEmptyValue("");
    long failures = figures.sum(Metrics.EXPORTER_FAILURES);
    if (failures > 0) {
      details.add(count(failures, "failure"));
    }
    long skipped = figures.sum(Metrics.EXPORTER_EVENTS_SKIPPED);
    if (skipped > 0) {
      details.add(count(skipped, "event") + " skipped");
    }
    boolean down = hasZero(figures, Metrics.EXPORTER_UP);
    boolean disconnected = hasZero(figures, Metrics.EXPORTER_CONNECTED);
    String state = down ? " DOWN" : disconnected ? " DISCONNECTED" : " up";
    return new HealthNote(name + state + details, down || disconnected);
  }

  private static boolean hasZero(Figures figures, Descriptor metric) {
    return figures.points(metric).anyMatch(point -> point.value() == 0);
  }
}
