<root BTCPP_format="4">
  <!-- Sensors: 2 is left, 4 is two cells ahead, 5 is ahead and 6 is right; the other four look diagonally.
       Readings: 1 is trash, 2 a wall and 3 empty. Moves: 0 is forward, 1 left and 2 right. -->
  <BehaviorTree ID="CollectTrash">
    <Fallback>
      <Sequence name="trash ahead">
        <Fallback>
          <ReadsAtMost name="c1" sensor="5" threshold="1"/>
          <ReadsAtMost name="c2" sensor="4" threshold="1"/>
          <ReadsAtMost name="c3" sensor="5" threshold="1"/>
          <ReadsAtMost name="c4" sensor="4" threshold="1"/>
        </Fallback>
        <Script code="move := 0"/>
      </Sequence>
      <Sequence name="trash on the right">
        <ReadsAtMost name="c5" sensor="6" threshold="1"/>
        <Script code="move := 2"/>
      </Sequence>
      <Sequence name="unknown in the thesis">
        <Fallback>
          <ReadsAtMost name="c6" sensor="6" threshold="1"/>
          <ReadsAtMost name="c7" sensor="6" threshold="1"/>
        </Fallback>
        <Script code="move := 2"/>
      </Sequence>
      <Sequence name="trash on the left">
        <Fallback>
          <ReadsAtMost name="c8" sensor="2" threshold="1"/>
          <ReadsAtMost name="c9" sensor="2" threshold="1"/>
          <ReadsAtMost name="c10" sensor="2" threshold="1"/>
        </Fallback>
        <Script code="move := 1"/>
      </Sequence>
      <Sequence name="wall ahead">
        <ReadsAtMost name="c11" sensor="5" threshold="2"/>
        <Script code="move := 1"/>
      </Sequence>
      <Script name="wander" code="move := 0"/>
    </Fallback>
  </BehaviorTree>
</root>
