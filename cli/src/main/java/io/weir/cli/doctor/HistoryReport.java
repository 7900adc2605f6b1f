package io.weir.cli.doctor;

import static io.weir.cli.common.TerminalText.count;
import static io.weir.cli.common.TerminalText.titled;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import io.weir.cli.common.TransferNames;
import io.weir.spi.Finding;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Pulse;
import io.weir.wire.history.History;
import io.weir.wire.history.Incident;
import io.weir.wire.history.Sighting;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Tells a history in sentences, with times in one zone. */
record HistoryReport(History history, ZoneId zone) implements Report {
  private static final DateTimeFormatter FULL =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ssXXX", Locale.ROOT);
  private static final DateTimeFormatter OF_DAY =
      DateTimeFormatter.ofPattern("HH:mm:ss", Locale.ROOT);

  /** An agent's end this near to an incident is part of its story. */
  private static final Duration NEAR = Duration.ofMinutes(1);

  private static final int MOST_HOSTS = 5;
  private static final int MOST_FINDINGS = 12;

  private record Step(Instant time, String sentence) {}

  @Override
  public String json() {
    return Incident.json(history.incidents());
  }

  @Override
  public List<String> findings() {
    List<String> lines = new ArrayList<>();
    for (Incident incident : history.incidents()) {
      Finding finding = incident.finding();
      lines.add(titled(finding.kind().title(), finding.evidence()));
      List<String> rest = new ArrayList<>();
      // A damaged log or an empty folder is of no particular time.
      if (!incident.hosts().isEmpty() || !incident.ended().equals(Optional.of(incident.began()))) {
        rest.add(times(incident));
      }
      steps(incident).forEach(it -> rest.add(format(OF_DAY, it.time()) + " " + it.sentence()));
      if (!incident.transfers().isEmpty()) {
        // A host lists only some of its transfers, and its history keeps only the first of those.
        rest.add("It hurt at least " + TransferNames.of(incident.transfers()) + ".");
      }
      rest.add(finding.advice());
      rest.forEach(line -> lines.add(titled("", line)));
    }
    return lines;
  }

  private String times(Incident incident) {
    String began = format(FULL, incident.began());
    if (incident.hosts().isEmpty()) {
      return "That is from "
          + began
          + incident.ended().map(it -> " to " + format(FULL, it)).orElse(" on")
          + ".";
    }
    long seconds = Duration.between(incident.began(), incident.lastSeen()).toSeconds();
    return "It began at %s, and %s %s later, at %s%s. Seen by %s."
        .formatted(
            began,
            incident.ended().isPresent() ? "ended" : "was still open",
            Unit.SECONDS.format((double) seconds),
            format(FULL, incident.lastSeen()),
            incident.ended().isPresent() ? "" : ", with no end on record",
            names(incident.hosts()));
  }

  /** Returns the findings of this cause and the end of its culprit, if there are several. */
  private List<Step> steps(Incident incident) {
    List<Sighting> distinct = new ArrayList<>();
    for (Sighting next : incident.sightings()) {
      if (distinct.size() < MOST_FINDINGS && distinct.stream().noneMatch(it -> repeats(it, next))) {
        distinct.add(next);
      }
    }
    Sighting first = distinct.get(0);
    Stream<Step> findings =
        distinct.stream()
            .map(
                it ->
                    new Step(
                        it.began(),
                        it.finding().kind().title()
                            + (it.equals(first) ? ", as above." : ": " + it.finding().evidence())));
    Stream<Step> ends =
        history.lives().stream()
            .filter(it -> !it.isStart() && isOf(incident, it))
            .map(it -> new Step(it.time(), it.describe() + "."));
    List<Step> steps = Stream.concat(findings, ends).sorted(comparing(Step::time)).toList();
    return steps.size() > 1 ? steps : List.of();
  }

  /** Many hosts may have the same finding at the same time. */
  private static boolean repeats(Sighting one, Sighting other) {
    return one.finding().kind() == other.finding().kind()
        && one.finding().culprit().equals(other.finding().culprit())
        && !one.began().isAfter(other.lastSeen())
        && !other.began().isAfter(one.lastSeen());
  }

  /** The rules cannot tell a whole engine that crashed from one that was told to stop. */
  @Override
  public List<String> notes() {
    Stream<String> lastAbruptEnd =
        history.lives().stream()
            .filter(it -> it.event().equals("failed") || it.event().equals("killed"))
            .reduce((earlier, later) -> later)
            .filter(end -> history.incidents().stream().noneMatch(it -> isOf(it, end)))
            .map(
                it ->
                    "At %s, %s. Its engine may have been told to stop."
                        .formatted(format(FULL, it.time()), it.describe()))
            .stream();
    return Stream.concat(history.notes().stream(), lastAbruptEnd).toList();
  }

  private static boolean isOf(Incident incident, Life end) {
    return end.agent().equals(incident.finding().culprit())
        && end.time().plus(NEAR).isAfter(incident.began())
        && end.time().minus(NEAR).isBefore(incident.lastSeen());
  }

  @Override
  public String summary() {
    List<Pulse> pulses = history.pulses();
    int incidents = history.incidents().size();
    String found = incidents == 0 ? "No incident" : count(incidents, "incident");
    if (history.hosts().isEmpty() || pulses.isEmpty()) {
      return found + " on record.";
    }
    long transfers = pulses.stream().mapToLong(Pulse::transfers).sum();
    return "%s in the history of %s, from %s to %s.%s"
        .formatted(
            found,
            names(history.hosts()),
            format(FULL, pulses.get(0).time()),
            format(FULL, pulses.get(pulses.size() - 1).time()),
            incidents == 0 ? " It saw " + count(transfers, "transfer") + "." : "");
  }

  private static String names(List<String> hosts) {
    return hosts.size() > MOST_HOSTS
        ? count(hosts.size(), "host")
        : hosts.stream().map(Text::printable).collect(joining(", "));
  }

  private String format(DateTimeFormatter form, Instant time) {
    return form.format(time.atZone(zone));
  }
}
