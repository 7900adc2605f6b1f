package io.weir.page;

import static java.util.stream.Collectors.joining;

import io.weir.findings.Fleet;
import io.weir.findings.Notes;
import io.weir.findings.ObservedEndpoint;
import io.weir.spi.Finding;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.wire.SnapshotJson;
import io.weir.wire.history.Incident;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * One answer to the page: the present, a history, or one incident. The page's {@code server.js} is
 * its only reader, so its JSON has no version.
 *
 * @param notes sentences on what cannot be seen
 */
public record PageData(
    List<Finding> findings, List<String> notes, List<Reading> readings, List<Incident> incidents) {
  /**
   * An endpoint's latest snapshot. Each keeps its own time, from which the page works out rates.
   *
   * @param problem why the last attempt to read it failed, or empty
   * @param gained what its agents gained in their last interval, with the time of its start
   */
  public record Reading(String name, String problem, Snapshot snapshot, Optional<Snapshot> gained) {
    static Reading of(Snapshot snapshot) {
      return new Reading("", "", snapshot, Optional.empty());
    }
  }

  /** Returns the present of one endpoint, with the findings that its snapshot carries. */
  public static PageData of(Snapshot snapshot) {
    var fleet = new Fleet(List.of(ObservedEndpoint.named("").follow(snapshot, 1)));
    var notes = new ArrayList<>(Notes.blindSpots(fleet));
    // Only an exporter host adds this gauge, and only a host judges what it serves.
    if (snapshot.agents().stream().noneMatch(agent -> agent.figures().has(Metrics.PROBLEMS))) {
      notes.add("This endpoint applies no rules. For its findings, give it to weir top --web.");
    }
    return new PageData(snapshot.findings(), notes, List.of(Reading.of(snapshot)), List.of());
  }

  void write(Writer out) throws IOException {
    out.append("{\"findings\":[")
        .append(findings.stream().map(PageData::json).collect(joining(",")))
        .append("],\"notes\":[")
        .append(notes.stream().map(Text::quote).collect(joining(",")))
        .append("],\"incidents\":")
        .append(Incident.json(incidents))
        .append(",\"readings\":[");
    String separator = "";
    for (Reading reading : readings) {
      out.append(
          "%s{\"name\":%s,\"problem\":%s,\"snapshot\":"
              .formatted(separator, Text.quote(reading.name()), Text.quote(reading.problem())));
      SnapshotJson.write(reading.snapshot(), out);
      if (reading.gained().isPresent()) {
        SnapshotJson.write(reading.gained().get(), out.append(",\"gained\":"));
      }
      out.append('}');
      separator = ",";
    }
    out.append("]}\n").flush();
  }

  private static String json(Finding finding) {
    return "{\"finding\":%s,\"culprit\":%s,\"evidence\":%s,\"advice\":%s}"
        .formatted(
            Text.quote(finding.kind().label()),
            Text.quote(finding.culprit()),
            Text.quote(finding.evidence()),
            Text.quote(finding.advice()));
  }
}
