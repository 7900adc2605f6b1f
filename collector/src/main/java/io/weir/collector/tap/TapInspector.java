package io.weir.collector.tap;

import static java.util.Comparator.comparingLong;

import io.weir.collector.kind.Inspection;
import io.weir.collector.kind.Inspection.Kind;
import io.weir.collector.kind.TappedNames;
import io.weir.nixl.ring.EventHandler;
import io.weir.spi.Labels;
import io.weir.spi.PeerLimit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Stream;

/** Reads tap files once each, for an inspector, with no limit on agents or peers. */
public final class TapInspector {
  private final Set<Labels> labelsInUse = new HashSet<>();
  private final List<TappedNames.Agent> inspected = new ArrayList<>();

  /** Also hands the latest transfers that ended to the visitor, as NIXL's events. */
  public Inspection inspect(Path path, Labels common, Inspection.Visitor visitor)
      throws IOException {
    try (TapFile file = TapFile.open(path)) {
      Labels labels = TappedAgent.labels(file, common, labelsInUse);
      var unlimited = new TappedLinks.Terms(new PeerLimit(Integer.MAX_VALUE, 0), 0, 0);
      var agent = new TappedAgent(file, labels, unlimited);
      labelsInUse.add(labels);
      agent.read(file, 0);
      EventHandler events = visitor.events(labels);
      Stream.concat(file.done().stream(), file.failed().stream())
          .sorted(comparingLong(TapRecord::answered))
          .forEachOrdered(ended -> ended.replay(events));
      inspected.add(file.identity());
      Kind kind = file.hasEnded() ? Kind.ENDED_TAP : Kind.LIVE_TAP;
      return Inspection.of(path, kind, file.version(), agent.agent(0));
    }
  }

  /** Returns whether a file so far had an agent of this name, and of a pid that passes the test. */
  public boolean counts(String name, LongPredicate pid) {
    return inspected.stream().anyMatch(it -> it.name().equals(name) && pid.test(it.pid()));
  }
}
