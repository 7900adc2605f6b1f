package io.weir.it.build;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.testing.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the real {@code bin/check} on leaves that misbehave. */
class DispatcherIT {
  private static final String HANG = "sleep 300 & echo $! >$NOTES/child; wait";

  @TempDir private Path folder;
  private FakeCheckout checkout;

  @BeforeEach
  void createCheckout() throws IOException {
    checkout = new FakeCheckout(folder).leaf("build", "echo x >>$NOTES/builds; echo jar >built");
  }

  @Test
  void leavesRunSideBySideOnOneBuildAndCannotTouchEachOther() throws Exception {
    Files.writeString(checkout.file("source"), "before");
    checkout
        .leaf(
            "tidy",
            "echo $TMPDIR >$NOTES/tidy; await busy; rm -rf ./* $TMPDIR/*; touch $NOTES/tidied")
        .leaf(
            "busy",
            "touch $TMPDIR/mine; echo $TMPDIR >$NOTES/busy; await tidied; await edited;"
                + " test -e built && test -e $TMPDIR/mine && grep before source");

    try (Child check = checkout.check()) {
      checkout.awaitNote("busy");
      Files.writeString(checkout.file("source"), "after");
      Files.createFile(checkout.note("edited"));

      assertThat(check.awaitExit()).as("%s", check).isZero();
      assertThat(check.out()).containsPattern("tidy +passed +\\d+ s\nbusy +passed +\\d+ s\n");
    }
    assertThat(checkout.note("builds")).hasContent("x");
    assertThat(checkout.file("built")).doesNotExist();
    assertThat(Path.of(checkout.awaitNote("busy"))).doesNotExist();
  }

  @Test
  void failureShowsItsTailAndSeedAndTheOtherLeavesRunToTheEnd() throws Exception {
    checkout
        .leaf(
            "bad",
            "echo 'first seed=-42'; seq 500; echo 'core: 1 passed, 2 failed, 0 skipped'; false")
        .leaf("rude", "kill -KILL 0")
        .leaf(
            "good",
            "echo chatter; echo 'Skipped A.b: no cc'; echo 'spi: 4 passed, 0 failed, 1 skipped'");

    try (Child check = checkout.check()) {
      assertThat(check.awaitExit()).isEqualTo(1);
      assertThat(check.out())
          .contains("\n499\n500\n", "-Dseed=-42\n", "\nSkipped A.b: no cc\nspi: 4 passed")
          .doesNotContain("first", "chatter")
          .containsPattern("bad +FAILED .*\nrude +FAILED .*\ngood +passed ")
          .endsWith("\n5 passed, 2 failed, 1 skipped\n");
      assertThat(check.err()).matches("bin/check: FAILED in \\d+ s: bad rude\n");
    }
    assertThat(checkout.file(".check/latest/bad.log")).content().startsWith("first");
    assertThat(checkout.file(".check/latest/good.log")).content().startsWith("chatter");
  }

  @Test
  void leafThatHangsOrLeavesChildrenIsEndedWithThemEvenIfTheyIgnoreSigterm() throws Exception {
    checkout
        .leaf("hangs", "3", "trap '' TERM; " + HANG)
        .leaf("litters", "trap '' TERM; (sleep 300 & echo $! >$NOTES/orphan)");

    try (Child check = checkout.check()) {
      assertThat(check.awaitExit()).isEqualTo(1);
      assertThat(check.out()).containsPattern("hangs +TIMED OUT .*\nlitters +passed ");
    }
    checkout.awaitEnd("child");
    checkout.awaitEnd("orphan");
  }

  @Test
  void newRunFirstAbortsTheStaleOneWithItsQueueAndNothingElse() throws Exception {
    checkout
        .leaf("slow", "trap 'sleep 1; touch $NOTES/ended; exit' TERM; " + HANG)
        .leaf("queued", "touch $NOTES/queued")
        .leaf("fresh", "test -e $NOTES/ended");
    var elsewhere =
        new FakeCheckout(folder.resolve("elsewhere"))
            .leaf("build", "echo >$NOTES/started; await go");

    try (Child stale = checkout.check(Map.of("LEAF_SLOTS", "1"));
        Child bystander = elsewhere.check()) {
      checkout.awaitNote("child");
      elsewhere.awaitNote("started");
      try (Child fresh = checkout.check(Map.of("LEAF_JOBS", "fresh"))) {
        assertThat(fresh.awaitExit()).as("%s", fresh).isZero();
      }
      assertThat(stale.awaitExit()).isEqualTo(1);
      assertThat(stale.err()).contains("aborted by a newer run");
      Files.createFile(elsewhere.note("go"));
      assertThat(bystander.awaitExit()).as("%s", bystander).isZero();
    }
    assertThat(checkout.isRunning("child")).isFalse();
    assertThat(checkout.note("queued")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource({"TERM,1", "KILL,137"})
  void leavesDoNotOutliveTheDispatcher(String signal, int status) throws Exception {
    checkout.leaf("slow", HANG).leaf("queued", "touch $NOTES/queued");

    try (Child check = checkout.check(Map.of("LEAF_SLOTS", "1"))) {
      assertThat(checkout.isRunning("child")).isTrue();
      String kill = "kill -" + signal + " " + check.process().pid();
      assertThat(new ProcessBuilder("sh", "-c", kill).start().waitFor()).isZero();

      assertThat(check.awaitExit()).isEqualTo(status);
      checkout.awaitEnd("child");
    }
    // An orphaned supervisor is still tidying up; removing its pid file comes last.
    Path pid = checkout.file(".check/latest/slow.pid");
    await().atMost(Duration.ofMinutes(1)).until(() -> Files.notExists(pid));
    assertThat(checkout.file(".check/latest/slow.result")).content().startsWith("ABORTED");
    assertThat(checkout.note("queued")).doesNotExist();
  }

  @Test
  void leafJobsChoosesLeavesAndSlotsLimitThem() throws Exception {
    for (String name : new String[] {"a", "b", "c"}) {
      checkout.leaf(name, "echo $1 >>$NOTES/order; sleep 0.3; echo $1 >>$NOTES/order");
    }

    try (Child check = checkout.check(Map.of("LEAF_JOBS", " c, a a,\r", "LEAF_SLOTS", "1"))) {
      assertThat(check.awaitExit()).as("%s", check).isZero();
    }
    assertThat(checkout.note("order")).hasContent("a\na\nc\nc");
  }

  @Test
  void leafThatRunsAloneHasNoNeighbour() throws Exception {
    String twice = "echo $1 >>$NOTES/order; sleep 0.3; echo $1 >>$NOTES/order";
    checkout.leaf("a", twice).leaf("b", "300 alone", twice).leaf("c", twice);

    try (Child check = checkout.check()) {
      assertThat(check.awaitExit()).as("%s", check).isZero();
    }
    assertThat(checkout.note("order")).hasContent("a\na\nb\nb\nc\nc");
  }

  @Test
  void leafOnSpareTimeTakesNoSlotAndIsWaitedFor() throws Exception {
    checkout
        .leaf("idle", "300 spare", "nice >$NOTES/niceness; await busy; sleep 1; false")
        .leaf("busy", "await niceness; touch $NOTES/busy");

    try (Child check = checkout.check(Map.of("LEAF_SLOTS", "1"))) {
      assertThat(check.awaitExit()).isEqualTo(1);
      assertThat(check.out()).containsPattern("idle +FAILED .*\nbusy +passed ");
    }
    assertThat(checkout.note("niceness")).hasContent("19");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "LEAF_JOBS|unit,lnit|unknown leaf \"lnit\"; choose from: unit lint",
        "LEAF_JOBS|uni|unknown leaf \"uni\"",
        "LEAF_JOBS|*|unknown leaf \"*\"",
        "LEAF_SLOTS|0|LEAF_SLOTS is \"0\""
      })
  void wrongChoiceIsAnErrorBeforeAnythingRuns(String name, String value, String message)
      throws Exception {
    checkout.leaf("unit", "true").leaf("lint", "true");

    try (Child check = checkout.check(Map.of(name, value))) {
      assertThat(check.awaitExit()).isEqualTo(2);
      assertThat(check.err()).contains(message);
    }
    assertThat(checkout.file(".check")).doesNotExist();
  }

  @Test
  void failedBuildRunsNoLeaf() throws Exception {
    var broken =
        new FakeCheckout(folder.resolve("broken"))
            .leaf("build", "echo does not compile; false")
            .leaf("unit", "touch $NOTES/unit");

    try (Child check = broken.check()) {
      assertThat(check.awaitExit()).isEqualTo(1);
      assertThat(check.out()).contains("does not compile");
    }
    assertThat(broken.note("unit")).doesNotExist();
  }

  @Test
  void reportThatBreaksDoesNotFailTheRun() throws Exception {
    checkout.leaf("unit", "rm ../unit.log");

    try (Child check = checkout.check()) {
      assertThat(check.awaitExit()).as("%s", check).isZero();
    }
  }
}
