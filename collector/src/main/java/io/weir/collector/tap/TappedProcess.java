package io.weir.collector.tap;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.collector.kind.Processes;
import io.weir.collector.tap.TapLayout.Header;
import io.weir.nixl.FileFields;
import io.weir.spi.Agent.State;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What has become of a tapped agent's process, and of the engine's processes above it. */
final class TappedProcess {
  /** Success, and the statuses of a program that leaves because of SIGINT or SIGTERM. */
  private static final Set<Long> CLEAN_EXITS = Set.of(0L, 128L + 2, 128L + 15);

  /** An end that was read at a time of the collector's clock, when it was this old. */
  private record End(String how, long readAt, long ageMicros, long leftOpen) {
    long micros(long now) {
      return FileFields.sum(ageMicros, NANOSECONDS.toMicros(now - readAt));
    }
  }

  private final long pid;
  private final boolean visible;
  private final List<ProcessHandle> ancestors;
  private State state = State.RUNNING;
  private boolean seenAlive;
  private @Nullable End end;
  private boolean parentGone;
  private long outlivedMicros;

  TappedProcess(TapFile file) {
    pid = file.word(Header.PID);
    visible = Processes.isOwnNamespace(file.word(Header.NAMESPACE));
    Instant start = Instant.EPOCH.plusNanos(file.startEpochNanos());
    ancestors = visible ? Processes.engineAncestors(file.word(Header.PARENT), start) : List.of();
  }

  /**
   * Returns the labels of a process, with the title that it set or its program's name. A stored
   * file may hold the whole command line, whose arguments can be secrets.
   */
  static Labels labels(long pid, String commandLine) {
    String title = commandLine.split("[\\s\0]", 2)[0].replaceFirst("^\\.*/(.*/)?", "");
    return Labels.of(Labels.PID, Long.toString(pid)).with(Labels.TITLE, LinkEntry.label(title));
  }

  State state() {
    return state;
  }

  void seenAlive() {
    seenAlive = true;
  }

  void read(TapFile file, long leftOpen, long now) {
    if (!file.hasEnded()) {
      seenAlive = true;
      state = visible && Processes.isStopped(pid) ? State.STOPPED : State.RUNNING;
      return;
    }
    state = State.ENDED;
    long closed = file.word(Header.DESTROYED);
    long exited = file.word(Header.EXITED);
    boolean byEngine = file.word(Header.ENGINE_SIGNAL) != 0;
    if (closed != 0) {
      end = new End("closed", now, file.microsSince(closed), leftOpen);
    } else if (exited != 0) {
      boolean clean = CLEAN_EXITS.contains(file.word(Header.EXIT_STATUS));
      String how = clean ? "exited" : byEngine ? "terminated" : "failed";
      end = new End(how, now, file.microsSince(exited), leftOpen);
    } else if (!file.isDeleted() || (visible && !Processes.isRunning(pid))) {
      // The agent of a deleted file may well live on, and must not be taken for killed.
      long age = seenAlive ? 0 : file.microsSince(file.word(Header.LAST_CALL));
      end = new End(byEngine ? "terminated" : "killed", now, age, leftOpen);
    }
  }

  void end() {
    state = State.ENDED;
  }

  /** Notes for how long the parent has outlived an agent that has ended. */
  void watchParent(long now) {
    if (end != null && !ancestors.isEmpty() && !parentGone) {
      ProcessHandle parent = ancestors.get(0);
      parentGone = !parent.isAlive() || !Processes.isRunning(parent.pid());
      outlivedMicros = parentGone ? outlivedMicros : end.micros(now);
    }
  }

  void addTo(Figures.Builder figures, long now) {
    watchParent(now);
    if (end != null) {
      figures.add(Metrics.AGENT_ENDED, Labels.of(Labels.HOW, end.how()), end.micros(now));
      figures.add(Metrics.AGENT_LEFT_OPEN, end.leftOpen());
      if (!ancestors.isEmpty()) {
        figures.add(Metrics.AGENT_OUTLIVED, outlivedMicros);
      }
    }
    for (ProcessHandle it : ancestors) {
      if (state != State.ENDED && Processes.isStopped(it.pid()) && it.isAlive()) {
        Labels parent = labels(it.pid(), Processes.commandLine(it.pid()));
        figures.add(Metrics.AGENT_PARENT_STOPPED, parent, 1);
      }
    }
  }
}
