package io.weir.spi;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ProblemsTest {
  private final Problems problems = new Problems("test");

  @Test
  void kindIsReportedOnceUntilItIsResolved() {
    problems.warn("disk", "first");
    problems.warn("disk", "second");
    assertThat(problems.list()).containsExactly("first");

    problems.resolved("disk");
    problems.warn("disk", "third\n");
    assertThat(problems.list()).containsExactly("third\\n");
  }

  @Test
  void holdsAboutAHundred() {
    for (int i = 0; i < 1000; i++) {
      problems.warn("problem " + i);
    }

    assertThat(problems.list()).hasSize(101).last().asString().contains("more problems");
  }
}
