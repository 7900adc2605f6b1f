package io.weir.wire.history;

import io.weir.spi.Agent;
import io.weir.spi.Figures;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Text;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;

/** One line of a history's log. The names of these records and their components are the format. */
public sealed interface Entry {
  int VERSION = 1;

  /** Returns when it happened. */
  Instant time();

  /** Begins each log. */
  record Opened(Instant time, int version, String host) implements Entry {}

  /**
   * An agent's start or end.
   *
   * @param pid empty if it is not known
   * @param event started, or how it ended: closed, exited, failed, killed, terminated or ended
   */
  record Life(Instant time, String agent, String host, String pid, String event) implements Entry {
    private static final String STARTED = "started";

    /** Returns an agent's start, which is when its oldest total was zero. */
    public static Life startOf(Agent agent) {
      Figures figures = agent.figures();
      long start = figures.points().stream().mapToLong(Point::startEpochNanos).min().orElse(0);
      Optional<String> pid = figures.label(Metrics.AGENT_INFO, Labels.PID);
      return new Life(
          Instant.EPOCH.plusNanos(start),
          agent.name(),
          agent.labels().get(Labels.HOSTNAME).orElse(""),
          pid.or(() -> agent.labels().get(Labels.PID)).orElse(""),
          STARTED);
    }

    /** Returns the end of an agent that was read at this time, if it had ended. */
    public static Optional<Life> endOf(Agent agent, Instant read) {
      if (agent.state() != Agent.State.ENDED) {
        return Optional.empty();
      }
      Optional<Point> end = agent.figures().points(Metrics.AGENT_ENDED).findFirst();
      String how = end.flatMap(it -> it.labels().get(Labels.HOW)).orElse("ended");
      Instant time = read.minus(end.map(Point::value).orElse(0L), ChronoUnit.MICROS);
      return Optional.of(startOf(agent).then(how, time));
    }

    /** Returns whether it is a start, and not an end. */
    public boolean isStart() {
      return event.equals(STARTED);
    }

    /** Returns another event of the same agent. */
    public Life then(String other, Instant when) {
      return new Life(when, agent, host, pid, other);
    }

    /** Returns it as a printable sentence, without its full stop. */
    public String describe() {
      String what =
          switch (event) {
            case "killed" -> "was killed or crashed";
            case "terminated" -> "was ended by its own engine";
            case "failed" -> "exited with an error";
            default -> event;
          };
      return Text.printable(
          "%s (%s%s) %s".formatted(agent, host, pid.isEmpty() ? "" : ", pid " + pid, what));
    }
  }

  /**
   * The beginning of a finding. Each later log repeats it while it stands.
   *
   * @param local whether the culprit is on the writer's host, and not a peer known only by name
   * @param snapshot the name of a file beside the log, which may have been removed
   */
  record Began(
      Instant time,
      Finding.Kind finding,
      String culprit,
      String evidence,
      String evidenceWithoutIds,
      String advice,
      boolean local,
      String snapshot)
      implements Entry {}

  /** More of the transfers behind a finding that stands. */
  record Hurt(Instant time, Finding.Kind finding, String culprit, List<ListedTransfer> transfers)
      implements Entry {}

  /** The end of a finding. */
  record Ended(Instant time, Finding.Kind finding, String culprit) implements Entry {}

  /**
   * Shows that the writer was watching, so that silence is not taken for health.
   *
   * @param agents those that have not ended
   * @param transfers those that have ended since the last such entry
   * @param last whether the writer is closing
   */
  record Pulse(Instant time, int agents, long transfers, boolean last) implements Entry {}
}
