package io.weir.cli.top;

import io.weir.cli.fleet.Diagnosis;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.Watch;
import io.weir.findings.ObservedAgent;
import io.weir.findings.Thresholds;
import io.weir.page.PageData;
import io.weir.page.PageData.Reading;
import io.weir.page.PageSource;
import io.weir.spi.Snapshot;
import io.weir.wire.history.History;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a watch knows, for the page. Every client has its token, and so is trusted. */
record WatchedFleet(Watch watch, Thresholds thresholds, List<Path> histories)
    implements PageSource {
  @Override
  public PageData now(boolean trusted, boolean isFirst) {
    List<EndpointState> states = watch.states();
    Diagnosis diagnosis = Diagnosis.of(states, thresholds);
    var readings = new ArrayList<Reading>();
    for (EndpointState state : states) {
      Optional<Snapshot> gained = isFirst ? lastGain(state) : Optional.empty();
      readings.add(new Reading(state.url(), state.problem(), state.snapshot(), gained));
    }
    return new PageData(diagnosis.findings(), diagnosis.caveats(), readings, List.of());
  }

  @Override
  public History past() throws IOException {
    if (histories.isEmpty()) {
      throw new IOException("No history was given. Add its folder to weir top --web.");
    }
    return History.read(histories, Instant.EPOCH);
  }

  @Override
  public boolean showsIds(boolean trusted) {
    return true;
  }

  /**
   * Returns what an endpoint's agents gained in its last interval, stamped with when that began.
   */
  private static Optional<Snapshot> lastGain(EndpointState state) {
    Snapshot.Builder gained = Snapshot.builder();
    state.agents().forEach(agent -> agent.lastGain().ifPresent(gained::add));
    return state.agents().stream()
        .map(ObservedAgent::previousEpochNanos)
        .filter(start -> start != state.snapshot().epochNanos())
        .findAny()
        .map(gained::build);
  }
}
