<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <ParallelAll max_failures="2">
      <Sequence>
        <Script name="start" code="i := 2; r := -0.5; b := i > 1 ? true : false; n := 0"/>
        <SetBlackboard value="{r}" output_key="copy"/>
        <SubTree ID="Part" count="{i}" gain="1.5" _onHalted="n += 1"/>
        <UnsetBlackboard key="copy"/>
      </Sequence>
      <ReactiveFallback>
        <WasEntryUpdated entry="r"/>
        <Timeout msec="500"><Delay delay_msec="100"><a speed="{r}"/></Delay></Timeout>
      </ReactiveFallback>
      <Switch2 variable="{i}" case_1="1" case_2="2">
        <AlwaysFailure/>
        <LoopDouble queue="1.5;2" value="{item}"><ForceSuccess><p/></ForceSuccess></LoopDouble>
        <Sleep msec="200"/>
      </Switch2>
      <RecoveryNode number_of_retries="2">
        <PipelineSequence><RateController hz="2.0"><a/></RateController><a/></PipelineSequence>
        <RoundRobin wrap_around="true"><a/><Inverter><p/></Inverter></RoundRobin>
      </RecoveryNode>
      <TryCatch catch_on_halt="true">
        <SkipUnlessUpdated entry="{n}"><a/></SkipUnlessUpdated>
        <WaitValueUpdate entry="{i}"><RunOnce><a/></RunOnce></WaitValueUpdate>
        <ForceFailure><AlwaysSuccess/></ForceFailure>
      </TryCatch>
    </ParallelAll>
  </BehaviorTree>
  <BehaviorTree ID="Part">
    <Parallel success_count="2" failure_count="-1">
      <Repeat num_cycles="{count}"><AsyncSequence><p/><a _skipIf="gain &gt; 2"/></AsyncSequence></Repeat>
      <RetryUntilSuccessful num_attempts="3"><AsyncFallback><p/><p/></AsyncFallback></RetryUntilSuccessful>
      <IfThenElse>
        <Fallback><ScriptCondition code="gain &lt; 1.0"/><p/></Fallback>
        <SequenceWithMemory><a/><a _while="@b" _post="gain *= 1.1"/></SequenceWithMemory>
        <WhileDoElse><p/><KeepRunningUntilFailure><p/></KeepRunningUntilFailure></WhileDoElse>
      </IfThenElse>
      <Precondition if="0 &lt; count &lt;= 0x2 &amp;&amp; !(count &amp; 1)" else="SKIPPED">
        <ReactiveSequence><p/><Script code="gain := 1.25"/></ReactiveSequence>
      </Precondition>
    </Parallel>
  </BehaviorTree>
</root>
