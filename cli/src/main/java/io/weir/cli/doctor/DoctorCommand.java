package io.weir.cli.doctor;

import static io.weir.cli.common.TerminalText.count;

import io.weir.cli.common.FindingMargin;
import io.weir.cli.common.Messages;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.HealthNote;
import io.weir.cli.fleet.Watch;
import io.weir.cli.fleet.WatchOptions;
import io.weir.findings.Fleet;
import io.weir.findings.Notes;
import io.weir.findings.ObservedAgent;
import io.weir.findings.Thresholds;
import io.weir.spi.Agent;
import io.weir.spi.Finding;
import io.weir.spi.Unit;
import io.weir.wire.FindingJson;
import io.weir.wire.history.History;
import io.weir.wire.history.Incident;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weir doctor}. */
@Command(
    name = "doctor",
    description = {
      "Say what is wrong with a fleet, and whose fault it is.",
      "Given the folders of histories in place of URLs, list the incidents in them.",
      "Exits with 0 if it saw agents and found nothing, and otherwise with 3."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class DoctorCommand implements Callable<Integer> {
  private static final int FOUND = 3;

  enum Format {
    TEXT,
    JSON
  }

  @Spec CommandSpec spec;

  @Option(
      names = "--for",
      paramLabel = "TIME",
      defaultValue = "5s",
      description = "How long to watch, from 100ms to 1h. Default: ${DEFAULT-VALUE}.")
  String watch;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "What to print: text (the default) or json.")
  Format format = Format.TEXT;

  @Mixin WatchOptions options;
  @Mixin HistoryOptions past;

  DoctorCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    Optional<History> history = past.read();
    return history.isPresent() ? tell(history.get()) : examine();
  }

  private int tell(History history) {
    var report = new HistoryReport(history, ZoneId.systemDefault());
    if (format == Format.JSON) {
      spec.commandLine().getOut().println(Incident.json(history.incidents()));
      Stream.concat(report.notes().stream(), Stream.of(report.summary()))
          .forEach(note -> Messages.print(spec.commandLine().getErr(), note));
    } else {
      report.lines().forEach(spec.commandLine().getOut()::println);
    }
    return history.incidents().isEmpty() ? ExitCode.OK : FOUND;
  }

  private int examine() throws IOException, InterruptedException {
    Duration time = WatchOptions.time("--for", watch);
    Thresholds thresholds = options.thresholds();
    List<EndpointState> sources = Watch.once(options.endpoints(), time, Watch.GRACE);
    List<Finding> findings = new ArrayList<>(EndpointState.findings(sources, thresholds));
    findings.addAll(options.unseenRuns());
    PrintWriter out = spec.commandLine().getOut();
    if (format == Format.JSON) {
      out.println(FindingJson.of(findings));
      List<String> notes = notes(sources);
      if (findings.isEmpty()) {
        notes.add(summary(sources, findings, time));
      }
      notes.forEach(note -> spec.commandLine().getErr().println("weir: " + note));
    } else {
      sentences(sources, findings, time).forEach(out::println);
    }
    return findings.isEmpty() ? ExitCode.OK : FOUND;
  }

  /** One line is one finding's evidence, whole, so that it can be pasted or searched for. */
  static List<String> sentences(
      List<EndpointState> sources, List<Finding> findings, Duration time) {
    var lines = new ArrayList<String>();
    for (Finding finding : findings) {
      lines.add(FindingMargin.of(finding.kind().title()) + finding.evidence());
      lines.add(FindingMargin.of("") + finding.advice());
    }
    notes(sources).forEach(note -> lines.add(FindingMargin.of(FindingMargin.NOTE) + note));
    lines.add(summary(sources, findings, time));
    return lines;
  }

  /** An all-clear says how much it rests on. */
  private static String summary(
      List<EndpointState> sources, List<Finding> findings, Duration time) {
    Fleet fleet = EndpointState.fleet(sources);
    List<ObservedAgent> agents = fleet.agents();
    long ended = agents.stream().filter(agent -> agent.state() == Agent.State.ENDED).count();
    String seen =
        " It saw %s%s."
            .formatted(
                count(Notes.transfers(fleet), "transfer"),
                Notes.hasTooFewTransfers(fleet) ? ", too few to judge speed or failures" : "");
    return "%s%s in %s, among %s and %s at %s.%s"
        .formatted(
            findings.isEmpty() ? "No finding" : count(findings.size(), "finding"),
            caveats(sources).isEmpty() ? "" : " that can be seen",
            Unit.SECONDS.format((double) EndpointState.watched(sources, time).toMillis() / 1000),
            count(agents.size(), "agent") + (ended > 0 ? " (" + ended + " ended)" : ""),
            count(agents.stream().mapToInt(agent -> agent.links().size()).sum(), "link"),
            count(sources.size(), "endpoint"),
            findings.isEmpty() ? seen : "");
  }

  private static List<String> notes(List<EndpointState> sources) {
    List<String> notes = new ArrayList<>(caveats(sources));
    notes.addAll(OldEngineErrors.notes(sources));
    return notes;
  }

  /** Returns what the findings do not cover. */
  private static List<String> caveats(List<EndpointState> sources) {
    var caveats = new ArrayList<>(EndpointState.blindSpots(sources));
    for (EndpointState source : sources) {
      HealthNote.of(List.of(source)).stream()
          .filter(HealthNote::alarming)
          .forEach(note -> caveats.add(source.url() + " reports: " + note.text() + "."));
    }
    return caveats;
  }
}
