package io.weir.exporter.history;

import static io.weir.exporter.history.SimulatedHost.START;
import static io.weir.spi.Finding.Kind.DIED;
import static io.weir.spi.Finding.Kind.FAILING;
import static io.weir.spi.Finding.Kind.LEAK;
import static io.weir.spi.Finding.Kind.POLLS_LATE;
import static io.weir.spi.Finding.Kind.STOPPED;
import static io.weir.spi.Finding.Kind.STUCK;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Agent;
import io.weir.wire.history.History;
import io.weir.wire.history.Incident;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each host judges alone, and has a folder of its own unless a test says otherwise. */
class SeveralHostsTest {
  @TempDir Path root;

  private final List<SimulatedHost> hosts = new ArrayList<>();

  @Test
  void workerThatIsStoppedAndThenKilledIsOneIncidentThatItsOwnHostExplains() throws IOException {
    host("p").pass(10).begin(STOPPED, "p").pass(100).begin(DIED, "p").end();
    for (String decode : List.of("d1", "d2")) {
      SimulatedHost host = host(decode, "p").pass(20).waitOn("p", "of " + decode).begin(STUCK, "p");
      host.pass(100).begin(FAILING, "p").end().pass(300).end();
    }

    List<Incident> incidents = finish();

    assertThat(headlines(incidents)).containsExactly("died p");
    Incident incident = incidents.get(0);
    assertThat(incident.began()).isEqualTo(START.plusSeconds(10));
    assertThat(incident.ended()).as("Its own host never saw it end").isEmpty();
    assertThat(incident.hosts()).containsExactlyInAnyOrder("host-p", "host-d1", "host-d2");
    assertThat(incident.transfers())
        .map(it -> it.id().orElseThrow())
        .containsExactlyInAnyOrder("of d1", "of d2");
    assertThat(incident.snapshot().orElseThrow().agents())
        .map(Agent::name)
        .containsExactlyInAnyOrder("p", "d1", "d2");
  }

  @Test
  void peerThatWaitsInTurnIsNotTheCulprit() throws IOException {
    host("a", "b").waitOn("b", "1").begin(STUCK, "b");
    host("b", "c").waitOn("c", "2").begin(STUCK, "c");
    host("c").begin(STOPPED, "c");

    assertThat(headlines(finish())).containsExactly("stopped c");
  }

  @Test
  void peerThatItsOwnHostBlamesIsACulpritThoughItWaitsToo() throws IOException {
    host("a", "b").waitOn("b", "1").begin(STUCK, "b");
    host("b", "c").waitOn("c", "2").begin(STUCK, "c").begin(POLLS_LATE, "b");

    assertThat(headlines(finish())).containsExactlyInAnyOrder("polls_late b", "stuck c");
  }

  @Test
  void ofTwoEndsThatBlameEachOtherTheOneWithMoreWitnessesRemains() throws IOException {
    host("a", "bad").pass(5).failWith("bad", "1").begin(FAILING, "bad");
    host("bad", "a").failWith("a", "2").begin(FAILING, "a");
    host("c", "bad").pass(5).failWith("bad", "3").begin(FAILING, "bad");

    assertThat(headlines(finish())).containsExactly("failing bad");
  }

  @Test
  void peerThatFailsIsNotExcusedByTheFailuresOfAThirdParty() throws IOException {
    host("a", "b").failWith("b", "1").begin(FAILING, "b");
    host("b", "c").failWith("c", "2").begin(FAILING, "c");

    assertThat(headlines(finish())).containsExactlyInAnyOrder("failing b", "failing c");
  }

  @Test
  void sameCulpritAtAnotherTimeIsAnotherIncident() throws IOException {
    host("a", "p").begin(STUCK, "p").pass(60).end();
    host("b", "p").pass(600).begin(STUCK, "p").pass(60).end();

    assertThat(headlines(finish())).containsExactly("stuck p", "stuck p");
  }

  @Test
  void leakOfHoursDoesNotHideAnOutage() throws IOException {
    host("p").begin(LEAK, "p").pass(7200);
    host("d", "p").pass(3600).begin(STUCK, "p").pass(60).end();

    assertThat(headlines(finish())).containsExactly("leak p", "stuck p");
  }

  @Test
  void namesakesOnTwoHostsAreTwoCulprits() throws IOException {
    for (String host : List.of("gpu-1", "gpu-2")) {
      hosts.add(new SimulatedHost(root.resolve(host), host, "rank-0").begin(STOPPED, "rank-0"));
    }

    assertThat(headlines(finish())).containsExactly("stopped rank-0", "stopped rank-0");
  }

  @Test
  void twoWritersShareAFolderAndOneDoesNotEndWhatTheOtherLeftOpen() throws IOException {
    var prefill = new SimulatedHost(root, "gpu-1", "p");
    var decode = new SimulatedHost(root, "gpu-1", "d", "p");
    hosts.add(decode);
    prefill.begin(DIED, "p").pass(2).exit("killed");
    decode.pass(10).begin(FAILING, "p").pass(300).end();

    List<Incident> incidents = finish();

    assertThat(headlines(incidents)).containsExactly("died p");
    assertThat(incidents.get(0).sightings()).hasSize(2);
    assertThat(incidents.get(0).ended()).isEmpty();
  }

  @Test
  void oneHostWithNoAgentKeepsTheOthersFromAnAllClear() throws IOException {
    host("a").pass(60);
    host("b").hasAgent = false;

    assertThat(headlines(finish())).containsExactly("blind " + root.resolve("b"));
  }

  @Test
  void folderThatIsGivenTwiceCountsOnce() throws IOException {
    host("a", "p").begin(STUCK, "p").exit("exited");

    History history = History.read(List.of(root, root.resolve("a")), Instant.EPOCH);

    assertThat(history.incidents()).singleElement().matches(it -> it.sightings().size() == 1);
    assertThat(history.lives()).hasSize(2);
  }

  private SimulatedHost host(String agent, String... peers) throws IOException {
    var host = new SimulatedHost(root.resolve(agent), "host-" + agent, agent, peers);
    hosts.add(host);
    return host;
  }

  private List<Incident> finish() throws IOException {
    for (SimulatedHost host : hosts) {
      host.exit("exited");
    }
    return History.read(List.of(root), Instant.EPOCH).incidents();
  }

  private static List<String> headlines(List<Incident> incidents) {
    return incidents.stream()
        .map(it -> it.finding().kind().label() + " " + it.finding().culprit())
        .toList();
  }
}
