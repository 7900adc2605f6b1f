package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.it.Packages;
import io.weir.testing.Child;
import io.weir.testing.NixlFleet;
import io.weir.testing.NixlWheel;
import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds {@code deploy/Containerfile}, and runs it beside live NIXL as the pod does. */
class ContainerIT {
  private static final String IMAGE = "localhost/weir";
  private static final List<String> CONFINED =
      List.of(
          "--read-only",
          "--read-only-tmpfs=false",
          "--cap-drop=ALL",
          "--security-opt=no-new-privileges");

  @TempDir static Path folder;
  private static Podman podman;

  @BeforeAll
  static void build() throws Exception {
    Path home = Packages.unpackArchive(folder);
    podman = new Podman(Files.createDirectory(folder.resolve("podman")));
    podman.run(
        "build",
        "--pull=never",
        "--network=none",
        "--layers=false",
        "--file=" + Project.file("deploy/Containerfile"),
        "--build-arg=BASE=" + Podman.BASE,
        "--tag=" + IMAGE,
        home.toString());
  }

  @AfterAll
  static void remove() throws Exception {
    if (podman != null) {
      podman.empty();
    }
  }

  @Test
  void collectorNamesAPausedPrefillOfAnotherContainer() throws Exception {
    runConfined("--rm", "--volume=tap:/opt/weir-tap", IMAGE, "tap", "--copy-to", "/opt/weir-tap");
    runConfined("--detach", "--name=weir", "--volume=nixl:/run/nixl", IMAGE);

    try (var fleet = NixlFleet.start(engine())) {
      awaitDoctor(0, "No finding");
      fleet.tell("pause prefill-0");

      assertThat(awaitDoctor(3, "STUCK")).containsPattern("prefill-0 \\(.*\\) is stopped");
    }
    try (Child logs = Child.start(podman.command("logs", "weir"))) {
      assertThat(logs.awaitExit()).isZero();
      assertThat(logs.toString()).contains("Collecting /run/nixl").doesNotContain("warning");
    }
  }

  /** The engine's image has neither Weir nor Java. */
  private static ProcessBuilder engine() throws IOException {
    return podman.command(
        "run",
        "--interactive",
        "--user=2000:0",
        "--pid=container:weir",
        "--volume=nixl:/run/nixl",
        "--volume=tap:/opt/weir-tap:ro",
        "--env=LD_PRELOAD=/opt/weir-tap/libweir_tap.so",
        "--env=WEIR_TAP_DIR=/run/nixl",
        mount(Project.file(".tools/podman/python"), "/python"),
        mount(NixlWheel.NEWEST.libraries().getParent(), "/nixl"),
        mount(Project.file(".tools/nixl-python"), "/packages"),
        mount(Project.file("examples/nixl"), "/example"),
        "--env=PYTHONPATH=/nixl:/packages",
        "--env=LD_LIBRARY_PATH=/python/lib",
        "--env=UCX_TLS=tcp,self",
        "--env=UCX_NET_DEVICES=lo",
        Podman.BASE,
        "/python/bin/python3",
        "-Bu",
        "/example/fleet.py",
        "--prefills=1",
        "--decodes=1");
  }

  private static String mount(Path from, String to) throws IOException {
    return "--volume=" + from.toRealPath() + ":" + to + ":ro";
  }

  private static void runConfined(String... arguments) throws Exception {
    podman.run(
        Stream.of(List.of("run"), CONFINED, List.of(arguments))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  /** Returns the first report that has this status and text. */
  private static String awaitDoctor(int status, String text) {
    return await()
        .atMost(Duration.ofMinutes(3))
        .until(ContainerIT::doctor, it -> it.startsWith(status + "\n") && it.contains(text));
  }

  private static String doctor() throws Exception {
    try (Child doctor = Child.start(podman.command("exec", "weir", "weir", "doctor"))) {
      return doctor.awaitExit() + "\n" + doctor;
    }
  }
}
