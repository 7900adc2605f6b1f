package io.weir.cli.top;

import com.google.gson.JsonObject;
import io.weir.cli.findings.Finding;
import io.weir.cli.findings.Thresholds;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code weir doctor}. */
@Command(
    name = "doctor",
    description = {
      "Say what is wrong with a fleet, and whose fault it is.",
      "Exits with 0 if it finds nothing, and with 3 if it finds something."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class DoctorCommand implements Callable<Integer> {
  private static final int FOUND = 3;

  enum Format {
    TEXT,
    JSON
  }

  @Spec CommandSpec spec;

  @Parameters(
      arity = "1..*",
      paramLabel = "URL",
      description = "A URL, HOST:PORT, or a port on this machine.")
  List<String> addresses;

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

  DoctorCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    Duration time = WatchOptions.time("--for", watch);
    Thresholds thresholds = options.thresholds();
    Frame frame =
        Frame.of(Watch.sources(options.endpoints(addresses), time, Watch.GRACE), thresholds);
    PrintWriter out = spec.commandLine().getOut();
    if (format == Format.JSON) {
      out.println(json(frame.findings()));
      caveats(frame).forEach(caveat -> spec.commandLine().getErr().println("weir: " + caveat));
    } else {
      sentences(frame, time).forEach(out::println);
    }
    return frame.findings().isEmpty() ? ExitCode.OK : FOUND;
  }

  /** One line is one finding's evidence, whole, so that it can be pasted or searched for. */
  static List<String> sentences(Frame frame, Duration time) {
    var lines = new ArrayList<String>();
    for (Finding finding : frame.findings()) {
      lines.add(FindingsView.margin(finding.kind().title()) + finding.evidence());
      lines.add(FindingsView.margin("") + finding.advice());
    }
    List<String> caveats = caveats(frame);
    caveats.forEach(caveat -> lines.add(FindingsView.margin(FindingsView.UNKNOWN) + caveat));
    long links = frame.rows().stream().filter(Row::isPeer).count();
    int findings = frame.findings().size();
    lines.add(
        "%s%s in %s, among %s and %s at %s."
            .formatted(
                findings == 0 ? "No finding" : Health.count(findings, "finding"),
                caveats.isEmpty() ? "" : " that can be seen",
                Unit.SECONDS.format((double) time.toMillis() / 1000),
                Health.count((double) (frame.rows().size() - links), "agent"),
                Health.count((double) links, "link"),
                Health.count(frame.sources().size(), "endpoint")));
    return lines;
  }

  /** Returns what the findings do not cover. */
  private static List<String> caveats(Frame frame) {
    var caveats = new ArrayList<String>();
    frame.blindSpot().ifPresent(caveats::add);
    for (Source source : frame.sources()) {
      if (source.isLive() && source.series().isEmpty()) {
        caveats.add(
            source.url() + " answers, but has no agent. Was the engine started with the tap?");
      }
      if (source.isLive()) {
        source.health().notes().stream()
            .filter(Health.Note::alarming)
            .forEach(note -> caveats.add(source.url() + " reports: " + note.text() + "."));
      }
    }
    return caveats;
  }

  static String json(List<Finding> findings) {
    var array = new StringJoiner(",\n", "[\n", "\n]").setEmptyValue("[]");
    for (Finding finding : findings) {
      var object = new JsonObject();
      object.addProperty("finding", finding.kind().label());
      object.addProperty("culprit", finding.culprit());
      object.addProperty("message", finding.evidence() + " " + finding.advice());
      // JSON allows characters that steer a terminal; this writes them as JSON's own escapes.
      array.add("  " + Text.printable(object.toString()));
    }
    return array.toString();
  }
}
